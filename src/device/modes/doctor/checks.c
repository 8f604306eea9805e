#include "device/modes/doctor/checks.h"

#include <errno.h>

#include "base/arena.h"
#include "base/text.h"
#include "device/kernel/events/event_steps.h"
#include "device/modes/doctor/trials.h"
#include "device/modes/events.h"

struct check {
	const char *feature;
	const char *event; /* or NULL */
	int (*attempt)(struct trial *trial);
	/* What the kernel or the machine needs for it. NULL where the failure says all. */
	const char *needs;
};

static const struct check checks[] = {
	{ "sampling", "cpu-clock:u", trial_sample, NULL },
	{ "kernel_samples", "cpu-clock:k", trial_sample, NULL },
	{ "stack_dumps", "cpu-clock:u", trial_sample_stack, "CONFIG_HAVE_PERF_USER_STACK_DUMP" },
	{ "cycles", "cycles", trial_cycles,
	  "a PMU with its interrupt, which a virtual machine must pass on; cpu-clock stands in" },
	{ "precise", "cycles:p", trial_sample_precisely,
	  "Intel PEBS or AMD IBS; Arm has SPE instead" },
	{ "branch_stacks", "cycles/branch_type=any,branch_type=u/", trial_sample,
	  "Intel LBR, AMD BRS or Arm BRBE" },
	{ "hardware_trace", NULL, trial_trace_unit,
	  "Intel PT, or CONFIG_CORESIGHT or CONFIG_ARM_SPE_PMU with that hardware" },
	{ "breakpoints", "mem:0x10000:w:u", trial_open, "CONFIG_HAVE_HW_BREAKPOINT" },
	{ "system_wide", "dummy:u", trial_system_wide, NULL },
	{ "cgroups", "dummy:u", trial_cgroup, "CONFIG_CGROUP_PERF and a mounted /sys/fs/cgroup" },
	{ "tracepoints", "sched:sched_switch:k", trial_open, "CONFIG_EVENT_TRACING" },
	{ "syscalls", "raw_syscalls:sys_enter", trial_sample, "CONFIG_HAVE_SYSCALL_TRACEPOINTS" },
	{ "lock_events", "lock:contention_begin:k", trial_open, "Linux 5.19" },
	{ "kprobes", NULL, trial_kprobe, "CONFIG_KPROBE_EVENTS and root" },
	{ "uprobes", NULL, trial_uprobe, "CONFIG_UPROBE_EVENTS and root" },
	{ "bpf", "cpu-clock/period=100000000/u", trial_bpf,
	  "Linux 4.9, CONFIG_BPF_EVENTS, and root or CAP_BPF with CAP_PERFMON" },
	{ "kallsyms", NULL, trial_kallsyms,
	  "CONFIG_KALLSYMS, and root or CAP_SYSLOG with kernel.kptr_restrict below 2" },
	{ "locked_memory", "dummy:u", trial_locked_memory,
	  "a higher kernel.perf_event_mlock_kb or `ulimit -l`, or CAP_IPC_LOCK" },
	{ "real_time_priority", NULL, trial_real_time,
	  "root, CAP_SYS_NICE or `ulimit -r`, in a cgroup with real-time runtime" },
};

/* What the recorder does without when it must. */
static const struct {
	char feature[19];
	uint8_t step;
	char since[5];
} kernel_features[] = {
	{ "lost_counts", STEP_LOST_COUNT, "6.0" },
	{ "build_ids", STEP_BUILD_ID, "5.12" },
	{ "weight_parts", STEP_WEIGHT_STRUCT, "5.12" },
	{ "text_pokes", STEP_TEXT_POKE, "5.9" },
	{ "cgroup_records", STEP_CGROUP, "5.7" },
	{ "ksymbol_records", STEP_KSYMBOL, "5.1" },
	{ "max_stack", STEP_MAX_STACK, "4.8" },
	{ "switch_records", STEP_CONTEXT_SWITCH, "4.3" },
	{ "clock_choice", STEP_CLOCK, "4.1" },
};

static int run_check(struct trial *trial, const struct check *check)
{
	struct error *err = trial->err;

	trial->events->count = 0;
	trial->spec = trial->events->events;
	if (check->event && event_list_parse(trial->events, check->event, NULL, err)) {
		if (err->usage)
			error_set(err, 0, false, "this kernel has no %.*s",
				  (int)strlen(check->event) -
					  2 * text_ends_with(check->event, ":k"),
				  check->event);
	} else if (!check->attempt(trial)) {
		return 0;
	}

	char *remedy = strchr(err->text, '\n');

	/* A missing permission or system call is explained best by the failure itself. */
	if (!check->needs || (remedy && !event_is_unsupported(err->number) && err->number))
		return -1;
	if (remedy && err->number)
		*remedy = '\0';
	error_append(err, "\nit needs %s", check->needs);
	return -1;
}

static void report_kernel_features(struct trial *trial, check_reporter *report, void *context)
{
	static const struct check all = { NULL, "dummy:u", trial_new_features, NULL };
	bool opened = !run_check(trial, &all);
	char remedy[80];

	for (size_t i = 0; i < COUNT_OF(kernel_features); i++) {
		bool works = opened && !(trial->opener.missing & 1U << kernel_features[i].step);

		text_format(remedy, sizeof(remedy), "it needs Linux %s%s", kernel_features[i].since,
			    opened ? "; perflet does without" : ", and sampling to work");
		report(context, kernel_features[i].feature, works ? NULL : remedy);
	}
}

int checks_run(check_reporter *report, void *context, struct error *err)
{
	struct arena arena;
	struct error failure;
	struct trial trial = { .err = &failure };

	if (arena_map(&arena, arena_cost(sizeof(*trial.events)), err))
		return -1;
	trial.events = arena_take(&arena, sizeof(*trial.events));
	trial.events->catalog = &linked_events;
	for (size_t i = 0; i < COUNT_OF(checks); i++)
		report(context, checks[i].feature,
		       run_check(&trial, &checks[i]) ? failure.text : NULL);
	report_kernel_features(&trial, report, context);
	event_list_release(trial.events);
	arena_unmap(&arena);
	return 0;
}

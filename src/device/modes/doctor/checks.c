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
	bool with_ptrace; /* the check is of perf events, but that sampler has it too */
};

static const struct check checks[] = {
	{ "sampling", "cpu-clock:u", trial_sample, NULL, true },
	{ "kernel_samples", "cpu-clock:k", trial_sample, NULL, false },
	{ "stack_dumps", "cpu-clock:u", trial_sample_stack, "CONFIG_HAVE_PERF_USER_STACK_DUMP",
	  true },
	{ "cycles", "cycles", trial_cycles,
	  "a PMU with its interrupt, which a virtual machine must pass on; cpu-clock stands in",
	  false },
	{ "precise", "cycles:p", trial_sample_precisely,
	  "Intel PEBS or AMD IBS; Arm has SPE instead", false },
	{ "branch_stacks", "cycles/branch_type=any,branch_type=u/", trial_sample,
	  "Intel LBR, AMD BRS or Arm BRBE", false },
	{ "hardware_trace", NULL, trial_trace_unit,
	  "Intel PT, or CONFIG_CORESIGHT or CONFIG_ARM_SPE_PMU with that hardware", false },
	{ "breakpoints", "mem:0x10000:w:u", trial_open, "CONFIG_HAVE_HW_BREAKPOINT", false },
	{ "system_wide", "dummy:u", trial_system_wide, NULL, true },
	{ "cgroups", "dummy:u", trial_cgroup, "CONFIG_CGROUP_PERF and a mounted /sys/fs/cgroup",
	  false },
	{ "tracepoints", "sched:sched_switch:k", trial_open, "CONFIG_EVENT_TRACING", false },
	{ "syscalls", "raw_syscalls:sys_enter", trial_sample, "CONFIG_HAVE_SYSCALL_TRACEPOINTS",
	  false },
	{ "lock_events", "lock:contention_begin:k", trial_open, "Linux 5.19", false },
	{ "kprobes", NULL, trial_kprobe, "CONFIG_KPROBE_EVENTS and root", false },
	{ "uprobes", NULL, trial_uprobe, "CONFIG_UPROBE_EVENTS and root", false },
	{ "bpf", "cpu-clock/period=100000000/u", trial_bpf,
	  "Linux 4.9, CONFIG_BPF_EVENTS, and root or CAP_BPF with CAP_PERFMON", false },
	{ "kallsyms", NULL, trial_kallsyms,
	  "CONFIG_KALLSYMS, and root or CAP_SYSLOG with kernel.kptr_restrict below 2", false },
	{ "locked_memory", "dummy:u", trial_locked_memory,
	  "a higher kernel.perf_event_mlock_kb or `ulimit -l`, or CAP_IPC_LOCK", false },
	{ "real_time_priority", NULL, trial_real_time,
	  "root, CAP_SYS_NICE or `ulimit -r`, in a cgroup with real-time runtime", false },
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

/* The first check says in full why there are no perf events. */
static void explain_lack(struct trial *trial, const struct check *check)
{
	if (check != checks)
		error_set_plain(trial->err, "there are no perf events: see `sampling`");
	else if (!event_list_parse(trial->events, check->event, NULL, trial->err))
		trial_open(trial);
}

static int run_check(struct trial *trial, const struct check *check)
{
	struct error *err = trial->err;

	trial->events->count = 0;
	trial->spec = trial->events->events;
	if (trial->perf_lack && check->attempt != trial_kallsyms &&
	    check->attempt != trial_real_time) {
		explain_lack(trial, check);
	} else if (check->event && event_list_parse(trial->events, check->event, NULL, err)) {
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
	static const struct check all = { NULL, "dummy:u", trial_new_features, NULL, false };
	bool opened = !run_check(trial, &all);
	char remedy[80];

	for (size_t i = 0; i < COUNT_OF(kernel_features); i++) {
		bool works = opened && !(trial->opener.missing & 1U << kernel_features[i].step);

		text_format(remedy, sizeof(remedy), "it needs Linux %s%s", kernel_features[i].since,
			    opened ? "; perflet does without" : ", and perf events");
		report(context, &(struct check_result){ .feature = kernel_features[i].feature,
							.remedy = works ? NULL : remedy });
	}
}

/* Says which sampler `record` takes. Returns whether that is ptrace. */
static bool report_samplers(struct trial *trial, check_reporter *report, void *context)
{
	const char *lack = perf_lack_find(true);
	bool has_ptrace = !trial_ptrace(trial);
	struct check_result result = { "sampler", NULL, "perf", "perf events work" };
	char text[MESSAGE_SIZE];

	if (lack && has_ptrace) {
		text_copy_part(text, sizeof(text), lack, (size_t)perf_lack_cause_length(lack));
		result = (struct check_result){ "sampler", NULL, "ptrace", text };
	} else if (lack) {
		text_format(text, sizeof(text), "none works: %s\n%s", lack, trial->err->text);
		result = (struct check_result){ .feature = "sampler", .remedy = text };
	}
	report(context, &result);
	result = (struct check_result){ .feature = "ptrace",
					.remedy = has_ptrace ? NULL : trial->err->text };
	report(context, &result);
	result.feature = "ptrace_attach";
	if (has_ptrace && trial_ptrace_attach(trial))
		result.remedy = trial->err->text;
	report(context, &result);
	return lack && has_ptrace;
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
	trial.perf_lack = perf_lack_find(false);

	bool uses_ptrace = report_samplers(&trial, report, context);

	for (const struct check *check = checks; check < checks + COUNT_OF(checks); check++) {
		bool works = !run_check(&trial, check);

		if (!works && uses_ptrace && check->with_ptrace)
			error_append(&failure, "\nmeanwhile the ptrace sampler gives this%s",
				     check->attempt == trial_system_wide ? " to root" : "");
		report(context, &(struct check_result){ .feature = check->feature,
							.remedy = works ? NULL : failure.text });
	}
	report_kernel_features(&trial, report, context);
	event_list_release(trial.events);
	arena_unmap(&arena);
	return 0;
}

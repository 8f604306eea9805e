#include "device/features/waits/waits.h"

#include <stdlib.h>

#include "device/features/waits/sleeps.h"
#include "device/kernel/futex_waits.h"
#include "device/kernel/names.h"
#include "device/kernel/namespaces.h"
#include "device/kernel/tracepoints/calls.h"

#define THREAD_SLOTS 16384
#define PROCESS_SLOTS 1024

enum thread_flag {
	IN_FUTEX = 1 << 0,
	CONTENDED = 1 << 1,
	ASLEEP = 1 << 2,
	/* It stays set while the thread runs, since a waking may come just before the switch. */
	HAS_SLEPT = 1 << 3,
};

/* In the order of WAIT_EVENTS. */
enum wait_event {
	SWITCH,
	WAKING,
	CONTENTION_BEGIN,
	CONTENTION_END,
};

#define WAIT_EVENTS                                                                                \
	"sched:sched_switch sched:sched_waking lock:contention_begin lock:contention_end"

struct traced_waits {
	bool off_cpu;
	bool has_own_pids; /* so records have other ids than the tracepoints' fields */
	struct tracefs_field woken;
	struct tracefs_field lock;
	uint8_t kinds[MAX_EVENTS]; /* enum wait_event, plus one */
	struct chosen_calls futexes;
	uint32_t described[PROCESS_SLOTS]; /* processes that the stream knows; a collision evicts */
	uint8_t threads[THREAD_SLOTS];	   /* by the id's low bits; a collision may cost a stack */
};

static bool wanted(const void *settings, const struct event_plan *plan)
{
	const struct waits_settings *asked = settings;

	(void)plan;
	return asked->locks || asked->off_cpu;
}

static int prepare(void *settings, struct event_plan *plan, struct error *err)
{
	if (plan->ptrace && ((const struct waits_settings *)settings)->locks)
		return perf_lack_refuse(plan->events.perf_lack, "--locks", NEEDS_TRACEPOINTS, err);
	plan->needs_no_samples |= wanted(settings, plan);
	return 0;
}

static unsigned is_listed(const char *names, const char *name)
{
	return names_find(names, name) >= 0;
}

static const struct call_choice futex_calls = { ROLE_LOCKS, is_listed, "futex futex_time64" };

/*
 * For a user who may not have tracepoints. Anyone may have the records of switches, and the
 * software event gives stacks wherever the kernel may be sampled.
 */
static int add_bare_switches(struct event_plan *plan, struct error *err)
{
	struct event_spec *spec =
		traced_add(&plan->events, "context-switches", NULL, ROLE_OFF_CPU, err);

	if (!spec)
		return -1;
	spec->call_graph = CALL_GRAPH_DWARF;
	spec->every_hit = true;
	spec->attr.context_switch = 1;
	notify(plan->notifier,
	       "no scheduler tracepoints: sleeps include the wait for a CPU, and get no state or "
	       "waker, and stacks only if the kernel can be sampled\nrun as root");
	return 0;
}

/*
 * A wake-up happens in whichever task wakes, or is interrupted. Kernels once gave it to the woken
 * task's events too, but now skip the events of a task that is not running. So this event watches
 * all tasks. It takes no stack, and see_wake_up() keeps only what concerns the target.
 */
static int add_wake_ups(struct event_plan *plan, struct error *err)
{
	struct event_spec *spec = traced_add(&plan->events, "sched:sched_waking", NULL,
					     ROLE_OFF_CPU | ROLE_WAKE_UPS, err);

	if (!spec)
		return -1;
	spec->everywhere = spec->tells_of_other = true;
	return 0;
}

static int add_events(void *settings, struct event_plan *plan, struct error *err)
{
	static const char *const filters[CONTENTION_END + 1] = {
		[SWITCH] = "prev_state&15", /* asleep or stopped: not preempted, idle or dead */
		[WAKING] = "!(common_flags&24)", /* an interrupt is not the doing of whom it hits */
	};
	const struct waits_settings *asked = settings;
	bool locks = asked->locks;
	uint32_t roles = (locks ? ROLE_LOCKS : 0) | (asked->off_cpu ? ROLE_OFF_CPU : 0);

	if (plan->ptrace)
		return sleeps_add_event(plan, err);
	if (locks && calls_add_events(&plan->events, plan->arch, &futex_calls, err) < 0)
		return -1;
	for (struct name_reader event = { .next = WAIT_EVENTS }; names_next(&event);) {
		bool of_locks = event.entry >= CONTENTION_BEGIN;

		if (of_locks && !locks)
			break;

		struct event_spec *spec = traced_add(&plan->events, event.spelling, NULL,
						     of_locks ? ROLE_LOCKS : roles, err);

		if (!spec && of_locks) {
			notify(plan->notifier, "futexes only: kernel locks need Linux 5.19");
			break;
		}
		if (!spec)
			return locks ? -1 : add_bare_switches(plan, err);
		spec->filter = filters[event.entry];
		spec->tells_of_other = event.entry == WAKING;
		spec->call_graph =
			event.entry == CONTENTION_END ? CALL_GRAPH_NONE : CALL_GRAPH_DWARF;
		spec->attr.context_switch = event.entry == SWITCH && (roles & ROLE_OFF_CPU);
	}
	return asked->off_cpu && !getenv("PERFLET_NO_WAKE_UPS") ? add_wake_ups(plan, err) : 0;
}

static int start(const struct feature_use *use, struct event_plan *plan, struct drain *drain,
		 struct error *err)
{
	struct traced_waits *waits = use->state;

	(void)drain, (void)err;
	waits->off_cpu = ((const struct waits_settings *)use->settings)->off_cpu;
	waits->has_own_pids = namespace_has_own_pids(NULL);
	/* So far it has had to count as sampled, to come under --max-cpu. */
	if (plan->tracer.only_looks)
		plan->events.events->roles = 0;
	calls_start(&waits->futexes, &plan->events, plan->arch, &futex_calls);
	for (size_t i = 0; i < plan->events.count; i++) {
		const struct event_spec *spec = &plan->events.events[i];
		int kind = spec->roles & (ROLE_LOCKS | ROLE_OFF_CPU)
				   ? names_find(WAIT_EVENTS, spec->name)
				   : -1;

		waits->kinds[i] = (uint8_t)(kind + 1);
		if (kind == WAKING)
			waits->woken = traced_field(&plan->events, spec, " pid;");
		if (kind == CONTENTION_BEGIN)
			waits->lock = traced_field(&plan->events, spec, " lock_addr;");
	}
	return 0;
}

static void describe(void *state, struct drain *drain)
{
	struct traced_waits *waits = state;

	(void)drain;
	memset(waits->described, 0, sizeof(waits->described));
}

static bool see_record(void *state, struct drain *drain, const struct perf_event_header *record)
{
	struct traced_waits *waits = state;
	struct cursor in = record_body(record);
	uint32_t pid = cursor_u32(&in);

	(void)drain;
	if (record->type == PERF_RECORD_EXIT && !waits->has_own_pids) {
		cursor_u32(&in); /* the parent */
		waits->threads[cursor_u32(&in) % THREAD_SLOTS] &= ~HAS_SLEPT;
	}
	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_COMM)
		waits->described[pid % PROCESS_SLOTS] = pid;
	return true;
}

/* A waker need not be among the processes that are recorded. */
static void describe_waker(struct drain *drain, struct traced_waits *waits, uint32_t pid)
{
	const struct event_plan *plan = drain_plan(drain);
	uint32_t *slot = &waits->described[pid % PROCESS_SLOTS];

	if (*slot != pid && (plan->target.kind != TARGET_SYSTEM || plan->chooses_processes))
		drain_describe_outsider(drain, (int)pid);
	*slot = pid;
}

static bool see_futex(uint8_t *thread, const struct call_sample *call)
{
	bool waits = *call->flags && !call->exit && futex_operation_waits(call->words[1]);

	*thread = (*thread & HAS_SLEPT) | (waits ? IN_FUTEX : 0);
	return waits || (*call->flags && call->exit);
}

static bool see_switch(const struct traced_waits *waits, uint8_t *thread,
		       const struct sample *sample)
{
	bool matters = (*thread & (IN_FUTEX | CONTENDED)) || waits->off_cpu;

	/* A thread that was found asleep has its id from /proc, and not the one in its waking. */
	if (waits->has_own_pids && sample->misc == PERF_RECORD_MISC_USER)
		return matters;
	*thread = matters ? (*thread & IN_FUTEX) | ASLEEP | HAS_SLEPT : 0;
	return matters;
}

static bool see_wake_up(uint8_t thread, struct sample *sample)
{
	/* The task in which it happened may have nothing to do with it. */
	sample->pid = sample->tid = 0;
	return thread & HAS_SLEPT;
}

static bool see_sample(void *state, struct drain *drain, uint32_t event, struct sample *sample)
{
	struct traced_waits *waits = state;
	int kind = waits->kinds[event] - 1;
	struct call_sample call;

	/* The thread is read from a field, common_pid unless it is a waking: a sample's own id may
	 * be a PID namespace's, and fields have the machine's. */
	struct tracefs_field id = kind == WAKING ? waits->woken : (struct tracefs_field){ 4, 4 };
	uint8_t *thread = &waits->threads[tracefs_field_read(id, 0, sample->raw) % THREAD_SLOTS];

	if (calls_read(&waits->futexes, event, sample, &call))
		return see_futex(thread, &call);
	if (kind == CONTENTION_BEGIN) {
		*thread |= CONTENDED;
		drain_name_kernel_address(drain, tracefs_field_read(waits->lock, 0, sample->raw));
	} else if (kind == SWITCH) {
		return see_switch(waits, thread, sample);
	} else if (drain_plan(drain)->events.events[event].roles & ROLE_WAKE_UPS) {
		return see_wake_up(*thread, sample);
	} else if (kind == WAKING) {
		if (!(*thread & ASLEEP) && (*thread & ~HAS_SLEPT) != IN_FUTEX)
			return false;
		*thread &= ~ASLEEP;
		describe_waker(drain, waits, sample->pid);
	}
	return true;
}

static void release(const struct feature_use *use, const struct event_plan *plan)
{
	(void)use;
	calls_release(&plan->events, ROLE_LOCKS);
}

const struct option_spec waits_options[] = {
	{ "locks", 0, NULL, option_flag, offsetof(struct waits_settings, locks),
	  "trace waits for kernel locks and futexes" },
	{ "off-cpu", 0, NULL, option_flag, offsetof(struct waits_settings, off_cpu),
	  "trace where threads sleep" },
	{ 0 },
};

PACKED_FEATURE(waits, .prepare = prepare, .wanted = wanted) = {
	.add_events = add_events,
	.adjust_events = sleeps_adjust_event,
	.memory.state = sizeof(struct traced_waits),
	.start = start,
	.describe = describe,
	.see_record = see_record,
	.see_sample = see_sample,
	.release = release,
};

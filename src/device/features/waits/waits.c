/*
 * --locks and --off-cpu. Stacks are taken where a thread goes to sleep and where another wakes it,
 * so a futex call that neither sleeps nor wakes anyone costs no dump.
 */
#include <linux/futex.h>

#include "device/features/comm/comm.h"
#include "device/features/kernel_symbols/kernel_symbols.h"
#include "device/kernel/names.h"
#include "device/kernel/tracepoints/calls.h"
#include "device/recorder/synthesis.h"

#define THREAD_SLOTS 16384
#define PROCESS_SLOTS 1024
#define WAITING_OPERATIONS                                                                         \
	(1U << FUTEX_WAIT | 1U << FUTEX_LOCK_PI | 1U << FUTEX_WAIT_BITSET |                        \
	 1U << FUTEX_WAIT_REQUEUE_PI | 1U << 13 /* FUTEX_LOCK_PI2 */)

enum thread_flag {
	IN_FUTEX = 1 << 0,
	CONTENDED = 1 << 1,
	ASLEEP = 1 << 2,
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

struct waits {
	struct raw_field woken;
	struct raw_field lock;
	uint8_t kinds[MAX_EVENTS]; /* enum wait_event, plus one */
	struct calls futexes;
	uint32_t described[PROCESS_SLOTS]; /* a collision evicts */
	uint8_t threads[THREAD_SLOTS];	   /* by the id's low bits; a collision may cost a stack */
};

static bool wanted(const struct recorder *recorder)
{
	return recorder->options->locks || recorder->options->off_cpu;
}

static unsigned is_futex(const struct recorder *recorder, const char *name)
{
	(void)recorder;
	return names_find("futex futex_time64", name) >= 0;
}

/* The software event has stacks wherever the kernel may be sampled, and the records need no right.
 */
static int add_bare_switches(struct recorder *recorder, struct error *err)
{
	struct event_spec *spec = traced_add(recorder, "context-switches", NULL, ROLE_OFF_CPU, err);

	if (!spec)
		return -1;
	spec->call_graph = CALL_GRAPH_DWARF;
	spec->every_hit = true;
	spec->attr.context_switch = 1;
	notify(recorder->notifier,
	       "no scheduler tracepoints: sleeps get no state or waker, and stacks only if the "
	       "kernel can be sampled\nrun as root");
	return 0;
}

static int add_events(struct recorder *recorder, struct error *err)
{
	static const char *const filters[CONTENTION_END + 1] = {
		[SWITCH] = "prev_state&15", /* asleep or stopped: not preempted, idle or dead */
		[WAKING] = "!(common_flags&24)", /* an interrupt is not the doing of whom it hits */
	};
	bool locks = recorder->options->locks;
	uint32_t roles = (locks ? ROLE_LOCKS : 0) | (recorder->options->off_cpu ? ROLE_OFF_CPU : 0);

	if (locks && calls_add_events(recorder, ROLE_LOCKS, is_futex, false, err) < 0)
		return -1;
	for (struct name_reader event = { .next = WAIT_EVENTS }; names_next(&event);) {
		bool of_locks = event.entry >= CONTENTION_BEGIN;

		if (of_locks && !locks)
			break;

		struct event_spec *spec = traced_add(recorder, event.spelling, NULL,
						     of_locks ? ROLE_LOCKS : roles, err);

		if (!spec && of_locks) {
			notify(recorder->notifier, "futexes only: kernel locks need Linux 5.19");
			break;
		}
		if (!spec)
			return locks ? -1 : add_bare_switches(recorder, err);
		spec->filter = filters[event.entry];
		spec->tells_of_other = event.entry == WAKING;
		spec->call_graph =
			event.entry == CONTENTION_END ? CALL_GRAPH_NONE : CALL_GRAPH_DWARF;
		spec->attr.context_switch = event.entry == SWITCH && (roles & ROLE_OFF_CPU);
	}
	return 0;
}

static void describe(struct recorder *recorder, void *state)
{
	struct waits *waits = state;

	memset(waits->described, 0, sizeof(waits->described));
	calls_start(&waits->futexes, recorder, ROLE_LOCKS, is_futex);
	for (size_t i = 0; i < recorder->events.count; i++) {
		const struct event_spec *spec = &recorder->events.events[i];
		int kind = spec->roles & ROLE_SAMPLED ? -1 : names_find(WAIT_EVENTS, spec->name);

		waits->kinds[i] = (uint8_t)(kind + 1);
		if (kind == WAKING)
			waits->woken = raw_field_find(recorder, spec, " pid;");
		if (kind == CONTENTION_BEGIN)
			waits->lock = raw_field_find(recorder, spec, " lock_addr;");
	}
}

static bool see_record(struct recorder *recorder, void *state,
		       const struct perf_event_header *record)
{
	struct waits *waits = state;
	struct cursor in = record_body(record);
	uint32_t pid = cursor_u32(&in);

	(void)recorder;
	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_COMM)
		waits->described[pid % PROCESS_SLOTS] = pid;
	return true;
}

/* A waker need not be among the processes that are recorded. */
static void describe_waker(struct recorder *recorder, struct waits *waits, uint32_t pid)
{
	uint32_t *slot = &waits->described[pid % PROCESS_SLOTS];

	if (*slot != pid && (recorder->target.kind != TARGET_SYSTEM || recorder->options->comm))
		comm_describe_outsider(recorder, (int)pid);
	*slot = pid;
}

static bool see_futex(uint8_t *thread, const struct call *call)
{
	unsigned operation = (uint32_t)call->words[1] & (uint32_t)FUTEX_CMD_MASK & 31;
	bool waits = *call->flags && !call->exit && (WAITING_OPERATIONS >> operation & 1);

	*thread = waits ? IN_FUTEX : 0;
	return waits || (*call->flags && call->exit);
}

static bool see_sample(struct recorder *recorder, void *state, uint32_t event,
		       struct sample *sample)
{
	struct waits *waits = state;
	int kind = waits->kinds[event] - 1;
	struct call call;

	/* A tracepoint's ids are those of the first namespace, and a sample's may not be. */
	struct raw_field id = kind == WAKING ? waits->woken : (struct raw_field){ 4, 4 };
	uint8_t *thread = &waits->threads[raw_field_read(id, 0, sample) % THREAD_SLOTS];

	if (calls_read(&waits->futexes, recorder, event, sample, &call))
		return see_futex(thread, &call);
	if (kind == CONTENTION_BEGIN) {
		*thread |= CONTENDED;
		kernel_symbols_want(recorder, raw_field_read(waits->lock, 0, sample));
	} else if (kind == SWITCH) {
		bool matters = (*thread & ~ASLEEP) || recorder->options->off_cpu;

		*thread = matters ? (*thread & IN_FUTEX) | ASLEEP : 0;
		return matters;
	} else if (kind == WAKING) {
		if (!(*thread & ASLEEP) && *thread != IN_FUTEX)
			return false;
		*thread &= ~ASLEEP;
		describe_waker(recorder, waits, sample->pid);
	}
	return true;
}

static void release(struct recorder *recorder, void *state)
{
	(void)state;
	calls_release(recorder, ROLE_LOCKS);
}

const struct feature waits_feature = {
	.wanted = wanted,
	.add_events = add_events,
	.state_size = sizeof(struct waits),
	.describe = describe,
	.see_record = see_record,
	.see_sample = see_sample,
	.release = release,
};

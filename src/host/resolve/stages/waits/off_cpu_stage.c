/*
 * A sleep lasts from the switch that takes a thread off its CPU to its wake-up. From then on the
 * thread is ready, until a switch puts it back. Where the wake-up is missing, the sleep lasts until
 * that switch, and is marked. The ptrace sampler sees no switches, and gives its estimates of both
 * ends.
 */
#include "host/resolve/stages/waits/wait.h"
#include "read/off_cpu_event.h"

#define UNKNOWN_STATE "sleep"

/* A waking that is older than this at a switch was for a sleep that the thread never began. */
#define EARLIEST_WAKING MILLISECOND

struct sleeping_thread {
	struct wait wait;
	const char *state;
	bool switched_out; /* a record has said so, after the sample that has the stack */
	bool is_estimate;
	uint32_t kernel_id;  /* the thread's id in tracepoints; 0 if it was found asleep */
	uint64_t woken_at;   /* or 0 */
	bool follows_waking; /* one came just before the switch */
	uint64_t found_at;   /* for an estimate, the time of its first sample */
};

struct off_cpu {
	struct pairing pairing;
	struct map sleepers; /* by thread id */
	struct map ids;
	struct map early_wakings; /* by kernel id: when a thread was woken that still ran */
};

static void *create(struct stage_host *host)
{
	struct off_cpu *state = HEAP_NEW(struct off_cpu);

	state->pairing = (struct pairing){ .host = host, .role = ROLE_OFF_CPU };
	return state;
}

static void destroy(void *context)
{
	struct off_cpu *state = context;

	pairing_free(&state->pairing);
	map_free_values(&state->sleepers, free);
	map_free(&state->ids);
	map_free(&state->early_wakings);
	free(state);
}

static struct sleeping_thread *fall_asleep(struct off_cpu *state, uint32_t tid)
{
	union map_value *slot = map_slot(&state->sleepers, tid, 0);

	if (!slot->pointer)
		slot->pointer = HEAP_NEW(struct sleeping_thread);
	*(struct sleeping_thread *)slot->pointer =
		(struct sleeping_thread){ .state = UNKNOWN_STATE };
	return slot->pointer;
}

/* Names a task state. These bits of it have been the same in every kernel. */
static const char *state_name(uint64_t bits)
{
	static const char *const names[] = { "S", "D", "T", "t" };

	for (unsigned i = 0; i < COUNT_OF(names); i++) {
		if (bits & bit(i))
			return names[i];
	}
	return UNKNOWN_STATE;
}

static struct sleeping_thread *find_sleeper(const struct off_cpu *state, uint32_t tid)
{
	return map_get(&state->sleepers, tid, 0).pointer;
}

static void take_switch(struct off_cpu *state, const struct paired_event *event,
			const struct resolved *resolved)
{
	if (pairing_was_found_asleep(resolved) && find_sleeper(state, resolved->thread->tid))
		return;

	struct sleeping_thread *sleeper = fall_asleep(state, resolved->thread->tid);

	wait_begin(&sleeper->wait, &state->pairing, resolved);
	wait_note_switch(&state->ids, event, resolved);
	sleeper->state = state_name(paired_number(event, 1, resolved));
	sleeper->switched_out = pairing_was_found_asleep(resolved);
	sleeper->kernel_id = (uint32_t)paired_number(event, 0, resolved);

	uint64_t waking = map_remove(&state->early_wakings, sleeper->kernel_id, 0).number;

	sleeper->follows_waking = waking && resolved->time - waking < EARLIEST_WAKING;
}

/* The sleeper that a waking is for, or NULL. */
static struct sleeping_thread *find_woken(const struct off_cpu *state,
					  const struct paired_event *event,
					  const struct resolved *waking)
{
	struct sleeping_thread *sleeper =
		find_sleeper(state, wait_woken_thread(&state->ids, event, waking));

	if (!sleeper)
		return NULL;
	/* In a PID namespace, a thread's id may be the kernel's id of another. */
	if (!sleeper->kernel_id)
		return state->ids.count ? NULL : sleeper;
	return sleeper->kernel_id == paired_number(event, 0, waking) ? sleeper : NULL;
}

static void take_waking(struct off_cpu *state, const struct paired_event *event,
			const struct resolved *resolved)
{
	struct sleeping_thread *sleeper = find_woken(state, event, resolved);

	if (!(resolved->event->roles & ROLE_WAKE_UPS)) {
		if (sleeper)
			wait_note_waker(&sleeper->wait, &state->pairing, resolved);
	} else if (!sleeper) {
		map_slot(&state->early_wakings, paired_number(event, 0, resolved), 0)->number =
			resolved->time;
	} else if (!sleeper->woken_at) {
		sleeper->woken_at = max_u64(resolved->time, sleeper->wait.start);
	}
}

static bool has_wake_ups(const struct catalog *catalog)
{
	for (size_t i = 0; i < catalog->events.count; i++) {
		if (catalog->events.items[i] && (catalog->events.items[i]->roles & ROLE_WAKE_UPS))
			return true;
	}
	return false;
}

/* Parts the time off the CPU into the sleep and the time ready. */
static void end_at_wake_up(const struct off_cpu *state, const struct sleeping_thread *sleeper,
			   struct resolved *sleep)
{
	uint64_t start = sleeper->wait.start, end = sleeper->woken_at;

	/*
	 * A waking on another CPU can overtake the switch, and then no other follows. One that kept
	 * the thread from an earlier sleep looks the same, so the rest must not have been lost.
	 */
	if (!end && sleeper->follows_waking && !sleep->unfinished &&
	    start > state->pairing.last_loss)
		end = start;
	if (!end) {
		sleep->includes_ready =
			!sleep->unfinished || !has_wake_ups(state->pairing.host->catalog);
		return;
	}
	sleep->has_ready = true;
	sleep->ready = sleep->time - end;
	sleep->time = end;
	sleep->duration = end - start;
}

static int emit(struct off_cpu *state, const struct sleeping_thread *sleeper, bool unfinished,
		struct error *err)
{
	struct resolved resolved =
		wait_resolved(&sleeper->wait, &state->pairing, RESOLVED_OFF_CPU, unfinished);

	resolved.text = sleeper->state;
	resolved.is_estimate = sleeper->is_estimate;
	if (!sleeper->is_estimate)
		end_at_wake_up(state, sleeper, &resolved);
	return stage_emit(state->pairing.host, &resolved, err);
}

static int take_estimate(struct off_cpu *state, const struct resolved *resolved, struct error *err)
{
	static const char letters[] = "SDTt";
	uint32_t letter = resolved->sample->cpu_reserved, tid = resolved->thread->tid;
	uint64_t start = resolved->time - min_u64(resolved->period, resolved->time);
	struct sleeping_thread *sleeper;

	if (sleep_sample_is_first(resolved->sample)) {
		const char *known = memchr(letters, (int)letter, strlen(letters));

		sleeper = fall_asleep(state, tid);
		wait_begin(&sleeper->wait, &state->pairing, resolved);
		sleeper->wait.start = start;
		sleeper->state = state_name(known ? bit((unsigned)(known - letters)) : 0);
		sleeper->is_estimate = true;
		sleeper->found_at = resolved->time;
		return 0;
	}
	sleeper = map_remove(&state->sleepers, tid, 0).pointer;

	/* If the first sample was lost or is outside a kept window, only the address is known. */
	struct sleeping_thread rest = { .state = UNKNOWN_STATE, .is_estimate = true };
	bool is_pair = sleeper && sleeper->wait.thread == resolved->thread &&
		       sleep_samples_pair(sleeper->found_at, resolved->sample);

	if (is_pair) {
		rest = *sleeper;
	} else {
		wait_begin(&rest.wait, &state->pairing, resolved);
		rest.wait.start = max_u64(start, state->pairing.start_time);
	}
	free(sleeper);

	/* Its end is dated back, so it may come after later records. */
	uint64_t now = state->pairing.now;

	state->pairing.now = max_u64(resolved->time, rest.wait.start);

	int status = emit(state, &rest, letter == SLEEP_GOES_ON, err);

	state->pairing.now = now;
	return status;
}

static int take(void *context, const struct resolved *resolved, struct error *err)
{
	struct off_cpu *state = context;
	const struct paired_event *event = pairing_take(&state->pairing, resolved);

	if (event->kind == PAIRED_BARE_SWITCH && event_samples_sleeps(resolved->event))
		return take_estimate(state, resolved, err);
	if (event->kind == PAIRED_SWITCH || event->kind == PAIRED_BARE_SWITCH)
		take_switch(state, event, resolved);
	if (event->kind == PAIRED_WAKING)
		take_waking(state, event, resolved);
	return stage_emit(state->pairing.host, resolved, err);
}

static void see_switch_out(struct off_cpu *state, const struct stream_event *event, bool preempted,
			   const struct record_origin *origin)
{
	struct sleeping_thread *sleeper = find_sleeper(state, origin->tid);
	bool sampled = sleeper && !sleeper->switched_out;
	bool bare = event->attr.type != PERF_TYPE_TRACEPOINT;

	/* The tracepoint's filter has already left out threads that could go on running. */
	if (bare ? preempted : !sampled) {
		free(map_remove(&state->sleepers, origin->tid, 0).pointer);
		return;
	}
	if (!sampled) {
		sleeper = fall_asleep(state, origin->tid);
		sleeper->wait = (struct wait){
			.start = origin->time,
			.cpu = origin->cpu,
			.thread = stage_thread(state->pairing.host, origin->pid, origin->tid),
		};
	}
	sleeper->switched_out = true;
}

static int see(void *context, const struct perf_event_header *record,
	       const struct record_origin *origin, struct error *err)
{
	struct off_cpu *state = context;

	pairing_see(&state->pairing, record, origin);
	if (record->type != PERF_RECORD_SWITCH && record->type != PERF_RECORD_SWITCH_CPU_WIDE)
		return 0;

	const struct stream_event *event = catalog_event_of(state->pairing.host->catalog, record);

	if (!event || !(event->roles & ROLE_OFF_CPU))
		return 0;
	if (record->misc & PERF_RECORD_MISC_SWITCH_OUT) {
		see_switch_out(state, event, record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT,
			       origin);
		return 0;
	}

	struct sleeping_thread *sleeper = map_remove(&state->sleepers, origin->tid, 0).pointer;
	int status = 0;

	/* The idle tasks and those of other namespaces all have id 0, and the dead have -1. */
	if (sleeper && (int32_t)origin->tid > 0 &&
	    sleeper->wait.thread == stage_find_thread(state->pairing.host, origin->tid))
		status = emit(state, sleeper, false, err);
	free(sleeper);
	return status;
}

static int finish(void *context, struct error *err)
{
	struct off_cpu *state = context;

	for (size_t i = 0; i < state->sleepers.capacity; i++) {
		const struct sleeping_thread *sleeper = state->sleepers.entries[i].value.pointer;

		if (sleeper && (int32_t)sleeper->wait.thread->tid > 0 &&
		    wait_goes_on(&sleeper->wait, &state->pairing) &&
		    emit(state, sleeper, true, err))
			return -1;
	}
	return 0;
}

const struct stage off_cpu_stage = {
	.create = create, .destroy = destroy, .see = see, .take = take, .finish = finish
};

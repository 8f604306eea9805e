/* A sleep lasts from the switch that takes a thread off its CPU to the one that puts it back. */
#include "host/resolve/stages/waits/wait.h"

#define UNKNOWN_STATE "sleep"

struct sleeper {
	struct wait wait;
	const char *state;
	bool switched_out; /* a record has said so, after the sample that has the stack */
};

struct off_cpu {
	struct traced traced;
	struct map sleepers; /* by thread id */
	struct map ids;
};

static void *create(struct stage_host *host)
{
	struct off_cpu *state = HEAP_NEW(struct off_cpu);

	state->traced = (struct traced){ .host = host, .role = ROLE_OFF_CPU };
	return state;
}

static void destroy(void *context)
{
	struct off_cpu *state = context;

	traced_free(&state->traced);
	map_free_values(&state->sleepers, free);
	map_free(&state->ids);
	free(state);
}

static struct sleeper *fall_asleep(struct off_cpu *state, uint32_t tid)
{
	union map_value *slot = map_slot(&state->sleepers, tid, 0);

	if (!slot->pointer)
		slot->pointer = HEAP_NEW(struct sleeper);
	*(struct sleeper *)slot->pointer = (struct sleeper){ .state = UNKNOWN_STATE };
	return slot->pointer;
}

/* These bits have been the same in every kernel. */
static const char *state_name(uint64_t bits)
{
	static const char *const names[] = { "S", "D", "T", "t" };

	for (unsigned i = 0; i < COUNT_OF(names); i++) {
		if (bits & bit(i))
			return names[i];
	}
	return UNKNOWN_STATE;
}

static struct sleeper *find_sleeper(const struct off_cpu *state, uint32_t tid)
{
	return map_get(&state->sleepers, tid, 0).pointer;
}

static void take_switch(struct off_cpu *state, const struct traced_event *event,
			const struct resolved *resolved)
{
	if (traced_was_found(resolved) && find_sleeper(state, resolved->thread->tid))
		return;

	struct sleeper *sleeper = fall_asleep(state, resolved->thread->tid);

	wait_begin(&sleeper->wait, &state->traced, resolved);
	wait_note_switch(&state->ids, event, resolved);
	sleeper->state = state_name(traced_number(event, 1, resolved));
	sleeper->switched_out = traced_was_found(resolved);
}

static int take(void *context, const struct resolved *resolved, struct error *err)
{
	struct off_cpu *state = context;
	const struct traced_event *event = traced_take(&state->traced, resolved);

	if (event->kind == TRACED_SWITCH || event->kind == TRACED_BARE_SWITCH)
		take_switch(state, event, resolved);
	if (event->kind == TRACED_WAKING) {
		struct sleeper *sleeper =
			find_sleeper(state, wait_woken_thread(&state->ids, event, resolved));

		if (sleeper)
			wait_note_waker(&sleeper->wait, &state->traced, resolved);
	}
	return stage_emit(state->traced.host, resolved, err);
}

static int emit(struct off_cpu *state, const struct sleeper *sleeper, bool unfinished,
		struct error *err)
{
	struct resolved resolved =
		wait_resolved(&sleeper->wait, &state->traced, RESOLVED_OFF_CPU, unfinished);

	resolved.text = sleeper->state;
	return stage_emit(state->traced.host, &resolved, err);
}

static void see_switch_out(struct off_cpu *state, const struct stream_event *event, bool preempted,
			   const struct record_origin *origin)
{
	struct sleeper *sleeper = find_sleeper(state, origin->tid);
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
			.thread = stage_thread(state->traced.host, origin->pid, origin->tid),
		};
	}
	sleeper->switched_out = true;
}

static int see(void *context, const struct perf_event_header *record,
	       const struct record_origin *origin, struct error *err)
{
	struct off_cpu *state = context;

	traced_see(&state->traced, record, origin);
	if (record->type != PERF_RECORD_SWITCH && record->type != PERF_RECORD_SWITCH_CPU_WIDE)
		return 0;

	const struct stream_event *event = catalog_event_of(state->traced.host->catalog, record);

	if (!event || !(event->roles & ROLE_OFF_CPU))
		return 0;
	if (record->misc & PERF_RECORD_MISC_SWITCH_OUT) {
		see_switch_out(state, event, record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT,
			       origin);
		return 0;
	}

	struct sleeper *sleeper = map_remove(&state->sleepers, origin->tid, 0).pointer;
	int status = 0;

	/* The idle tasks and those of other namespaces all have id 0, and the dead have -1. */
	if (sleeper && (int32_t)origin->tid > 0 &&
	    sleeper->wait.thread == stage_find_thread(state->traced.host, origin->tid))
		status = emit(state, sleeper, false, err);
	free(sleeper);
	return status;
}

static int finish(void *context, struct error *err)
{
	struct off_cpu *state = context;

	for (size_t i = 0; i < state->sleepers.capacity; i++) {
		const struct sleeper *sleeper = state->sleepers.entries[i].value.pointer;

		if (sleeper && (int32_t)sleeper->wait.thread->tid > 0 &&
		    wait_goes_on(&sleeper->wait, &state->traced) && emit(state, sleeper, true, err))
			return -1;
	}
	return 0;
}

const struct stage off_cpu_stage = {
	.create = create, .destroy = destroy, .see = see, .take = take, .finish = finish
};

/*
 * Gathers the story of a stream's trigger, for outputs with NEEDS_TRIGGER. A snapshot names its
 * trigger before any sample. In any other stream, such as a kept ring or a snapshot of 0.1.0, the
 * story is that of the last crash, and each process has a log since any may be the one.
 */
#include "base/text.h"
#include "host/resolve/session/trigger_events.h"
#include "host/resolve/stages/trigger/fault.h"
#include "host/resolve/stages/trigger/fault_address.h"
#include "host/resolve/stages/trigger/process_log.h"

#define CRASH_EVENT "signal:signal_deliver"
#define OOM_EVENT "oom:mark_victim"
#define END_OF_OLD_SNAPSHOT "a trigger"

#define MIPS_SIGBUS 10
#define MIPS_SIGSYS 12

struct trigger_state {
	struct stage_host *host;
	struct trigger_story *story;
	struct stream_trigger latest; /* the last trigger record so far */
	bool is_old_snapshot;
	struct map logs; /* by the process's id, plus 1; a snapshot's only one has 0 */
	const char *cpu_event;
	uint64_t last_loss;
	uint64_t hits[MAX_EVENTS];
};

static void *create(struct stage_host *host)
{
	if (!(host->needs & NEEDS_TRIGGER))
		return NULL;

	struct trigger_state *state = HEAP_NEW(struct trigger_state);

	state->host = host;
	state->story = HEAP_NEW(struct trigger_story);
	return state;
}

static void destroy(void *context)
{
	struct trigger_state *state = context;

	map_free_values(&state->logs, process_log_destroy);
	free(state->story);
	free(state);
}

static const struct trigger_record *leading(const struct trigger_state *state)
{
	return state->latest.record.flags & TRIGGER_LEADS ? &state->latest.record : NULL;
}

/* The log for what a process does at a time, or NULL if that is of no interest. */
static struct process_log *log_of(struct trigger_state *state, const struct thread *thread,
				  uint64_t time)
{
	const struct trigger_record *lead = leading(state);

	if (!thread || !thread->pid ||
	    (lead && (time > lead->time || (lead->pid && lead->pid != thread->pid))))
		return NULL;

	union map_value *slot =
		map_slot(&state->logs, lead ? 0 : (uint64_t)thread->process->id + 1, 0);

	if (!slot->pointer)
		slot->pointer = HEAP_NEW(struct process_log);
	return slot->pointer;
}

static int arrive(void *context, const struct perf_event_header *record, struct error *err)
{
	struct trigger_state *state = context;
	const struct catalog *catalog = state->host->catalog;
	struct end_record end;

	(void)err;
	if (record->type == RECORD_EVENT) {
		for (size_t i = 0; i < catalog->events.count; i++) {
			if (catalog->events.items[i] &&
			    event_is_trigger(catalog, catalog->events.items[i]))
				stage_expect_story(state->host);
		}
	} else if (record->type == RECORD_END && end_record_parse(record, &end)) {
		state->is_old_snapshot =
			!state->latest.record.event && text_equal(end.reason, END_OF_OLD_SNAPSHOT);
	} else if (trigger_see(&state->latest, record) && leading(state)) {
		stage_expect_story(state->host);
	}
	return 0;
}

static int see(void *context, const struct perf_event_header *record,
	       const struct record_origin *origin, struct error *err)
{
	struct trigger_state *state = context;
	uint32_t pid = state->host->has_story ? process_log_owner(record) : 0;
	struct process_log *log =
		pid ? log_of(state, stage_find_thread(state->host, pid), origin->time) : NULL;

	(void)err;
	if (log)
		process_log_add_record(log, record, origin->time);
	return 0;
}

static uint64_t field_of(const struct resolved *hit, const char *name)
{
	for (size_t i = 0; i < hit->fields.count; i++) {
		if (text_equal(hit->fields.items[i].name, name))
			return hit->fields.items[i].number;
	}
	return 0;
}

static void set_trigger(struct trigger_story *story, const struct trigger_record *record)
{
	story->trigger.record = *record;
	story->trigger.record.event = story->trigger.event;
	text_copy(story->trigger.event, sizeof(story->trigger.event), record->event);
}

/* What the hit's trigger record would have said, where the stream has none. */
static struct trigger_record infer_trigger(const struct resolved *hit)
{
	struct trigger_record trigger = { .time = hit->time,
					  .pid = hit->thread->pid,
					  .tid = hit->thread->tid,
					  .event = hit->event->name };

	if (text_equal(trigger.event, OOM_EVENT))
		trigger.event = TRIGGER_OOM;
	if (!text_equal(trigger.event, CRASH_EVENT) || field_of(hit, "sa_handler"))
		return trigger;
	trigger.signal = (uint32_t)field_of(hit, "sig");
	trigger.code = (int32_t)field_of(hit, "code");
	if (hit->arch && text_after(hit->arch->name, "mips"))
		trigger.signal = trigger.signal == MIPS_SIGBUS	 ? TRIGGER_SIGBUS
				 : trigger.signal == MIPS_SIGSYS ? TRIGGER_SIGSYS
								 : trigger.signal;
	if (trigger_signal_name(&trigger))
		trigger.event = TRIGGER_CRASH;
	else
		trigger.signal = 0;
	return trigger;
}

/* The kernel's frames of a crash are only those that deliver the signal. */
static struct stack keep_user_frames(struct stage_host *host, struct stack stack)
{
	return stage_keep_stack(host, stack_user_part(stack));
}

static void take_own_sample(struct trigger_state *state, const struct resolved *hit,
			    const struct trigger_record *trigger)
{
	struct trigger_story *story = state->story;

	set_trigger(story, trigger);
	story->thread = hit->thread;
	story->event = hit->event;
	story->is_sifted = !catalog_has_stack_data(state->host->catalog);
	story->is_scrubbed = catalog_property(state->host->catalog, PROPERTY_SCRUBBED);
	text_copy(story->fields, sizeof(story->fields), hit->fields_text ? hit->fields_text : "");
	story->victim_pid =
		text_equal(trigger->event, TRIGGER_OOM) ? (uint32_t)field_of(hit, "pid") : 0;
	story->victim =
		story->victim_pid ? stage_find_thread(state->host, story->victim_pid) : NULL;
	if (trigger->signal) {
		story->stack = keep_user_frames(state->host, hit->stack);
		fault_address_deduce(hit, story);
		fault_judge(state->host, hit, story);
	} else {
		story->stack = stage_keep_stack(state->host, hit->stack);
	}
}

static void take_hit(struct trigger_state *state, const struct resolved *hit)
{
	const struct trigger_record *told = &state->latest.record;
	bool is_told = told->event && told->time == hit->time && told->tid == hit->thread->tid;

	if (text_equal(hit->event->name, THREAD_AT_CRASH_EVENT)) {
		/* These are read after the trigger's moment. */
		struct process_log *log = log_of(state, hit->thread, 0);

		if (log)
			*VECTOR_ADD(&log->at_crash) =
				(struct thread_stack){ hit->thread,
						       keep_user_frames(state->host, hit->stack) };
		return;
	}
	state->hits[hit->event->index]++;
	if (leading(state)) {
		if (is_told)
			take_own_sample(state, hit, told);
		return;
	}

	struct trigger_record trigger = is_told ? *told : infer_trigger(hit);

	if (trigger.signal || !state->story->trigger.record.signal)
		take_own_sample(state, hit, &trigger);
}

static bool samples_cpu_time(const struct stream_event *event)
{
	return (event->roles & ROLE_SAMPLED) && !(event->roles & ROLE_TIMELINE) &&
	       (event_is_clock(event) ||
		(event->attr.freq && event->attr.type != PERF_TYPE_SOFTWARE &&
		 event->attr.type != PERF_TYPE_TRACEPOINT));
}

/* The first of the events that do, so that no time counts twice. */
static const char *cpu_event_of(const struct catalog *catalog)
{
	for (size_t i = 0; i < catalog->events.count; i++) {
		if (catalog->events.items[i] && samples_cpu_time(catalog->events.items[i]))
			return event_profile_name(catalog->events.items[i]);
	}
	return NULL;
}

/* What a busy thread does would push out what the trigger's own thread has done. */
static bool may_be_own_thread(const struct trigger_state *state, const struct thread *thread)
{
	const struct trigger_record *lead = leading(state);

	return !lead || !lead->tid || lead->tid == thread->tid;
}

static void take_sample(struct trigger_state *state, const struct resolved *sample)
{
	struct process_log *log;

	if (event_is_trigger(state->host->catalog, sample->event)) {
		take_hit(state, sample);
		return;
	}
	if (!state->cpu_event)
		state->cpu_event = cpu_event_of(state->host->catalog);
	if (!state->cpu_event || !text_equal(event_profile_name(sample->event), state->cpu_event) ||
	    !sample->stack.count || !(log = log_of(state, sample->thread, sample->time)))
		return;
	process_log_add_sample(log, sample);
	if (may_be_own_thread(state, sample->thread))
		process_log_note_stack(log, sample);
}

static void take_call(struct trigger_state *state, const struct resolved *call)
{
	struct process_log *log = log_of(state, call->thread, call->time - call->duration);

	if (log && may_be_own_thread(state, call->thread))
		process_log_add_call(log, call);
}

static int take(void *context, const struct resolved *resolved, struct error *err)
{
	struct trigger_state *state = context;

	if (!state->host->has_story)
		return stage_emit(state->host, resolved, err);
	if (resolved->type == RESOLVED_SAMPLE && resolved->event && resolved->sample)
		take_sample(state, resolved);
	else if (resolved->type == RESOLVED_SYSCALL)
		take_call(state, resolved);
	else if (resolved_lost_records(resolved))
		state->last_loss = resolved->time;
	return stage_emit(state->host, resolved, err);
}

static void tell_past(struct trigger_state *state, struct process_log *log)
{
	struct stage_host *host = state->host;
	struct trigger_story *story = state->story;
	uint64_t time = story->trigger.record.time;
	uint64_t start = max_u64(stage_start_time(host), time - min_u64(time, STORY_SPAN));

	/* Filters take samples away before any stage sees them, so a busy process would look idle.
	 */
	if (filter_is_set(&host->options->filter))
		return;
	if (story->thread)
		start = max_u64(start, story->thread->process->start_time);
	if (cpu_event_of(host->catalog) && start < time)
		story->past_start = start;
	story->past_has_losses = state->last_loss > start;
	if (log)
		process_log_give_past(log, time, &story->past);
	for (size_t i = 0; i < story->past.samples.count; i++) {
		struct past_sample *sample = &story->past.samples.items[i];

		sample->frame =
			stage_name_in_full(host, sample->thread,
					   (struct stack){ &sample->frame, 1, STACK_END_NONE })
				.frames[0];
	}
}

static void tell_last_seen(struct trigger_state *state, const struct process_log *log)
{
	struct trigger_story *story = state->story;

	if (stack_has_callers(&story->stack) || !story->thread ||
	    log->last_thread != story->thread || log->last_time > story->trigger.record.time)
		return;
	story->last_seen_time = log->last_time;
	story->last_seen = stage_name_in_full(
		state->host, story->thread,
		(struct stack){ log->last_frames.items, log->last_frames.count, log->last_end });
}

static void complete_story(struct trigger_state *state)
{
	struct stage_host *host = state->host;
	struct trigger_story *story = state->story;
	struct trigger_record *trigger = &story->trigger.record;
	uint64_t key = leading(state) ? 0 : (uint64_t)story->thread->process->id + 1;
	struct process_log *log = map_get(&state->logs, key, 0).pointer;

	if (!trigger->realtime)
		trigger->realtime = stage_real_time(host, trigger->time);
	if (!story->thread && trigger->tid)
		story->thread = stage_find_thread(host, trigger->tid);
	if (story->event && (story->event->roles & ROLE_TIMELINE))
		story->other_hits = state->hits[story->event->index] - 1;
	if (story->stack.count)
		story->stack = stage_name_in_full(host, story->thread, story->stack);
	for (size_t i = 0; log && trigger->signal && i < log->at_crash.count; i++) {
		struct thread_stack other = log->at_crash.items[i];

		other.stack = stage_name_in_full(host, other.thread, other.stack);
		*VECTOR_ADD(&story->others) = other;
	}
	if (log && trigger->signal)
		tell_last_seen(state, log);
	tell_past(state, log);
}

static int finish(void *context, struct error *err)
{
	struct trigger_state *state = context;
	const struct trigger_record *trigger = &state->story->trigger.record;

	(void)err;
	if (leading(state) && !trigger->event)
		set_trigger(state->story, leading(state));
	if (!trigger->event || !(leading(state) || trigger->signal || state->is_old_snapshot))
		return 0;
	complete_story(state);
	stage_give_story(state->host, state->story);
	state->story = NULL;
	return 0;
}

const struct stage trigger_stage = {
	.create = create,
	.destroy = destroy,
	.arrive = arrive,
	.see = see,
	.take = take,
	.finish = finish,
};

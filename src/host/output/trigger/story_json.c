#include "host/output/trigger/story_json.h"

#include "host/output/common/frame_json.h"
#include "host/output/common/labels.h"
#include "host/output/trigger/last_seconds.h"

static const char *const fault_names[] = {
	[FAULT_KIND_UNLOADED] = "unloaded_code",  [FAULT_KIND_NULL] = "null_pointer",
	[FAULT_KIND_OVERFLOW] = "stack_overflow", [FAULT_KIND_STACK_TOP] = "above_stack",
	[FAULT_KIND_NULL_CALL] = "null_call",	  [FAULT_KIND_WILD_CALL] = "wild_call",
	[FAULT_KIND_WILD_JUMP] = "bad_return",	  [FAULT_KIND_BAD_RETURN] = "bad_return",
	[FAULT_KIND_READ_ONLY] = "read_only",
};

static const char *const step_names[] = {
	[STEP_CALL] = "syscall",	  [STEP_EXEC] = "exec",
	[STEP_LIBRARY] = "library",	  [STEP_THREAD_START] = "thread_start",
	[STEP_THREAD_END] = "thread_end", [STEP_CHILD] = "child",
};

static void put_facts(struct json *json, const struct trigger_story *story)
{
	const struct trigger_record *trigger = &story->trigger.record;

	json_text(json, "event", trigger->event);
	json_unsigned(json, "time", trigger->time);
	if (trigger->realtime)
		json_text(json, "date", trigger_date(trigger).text);
	if (trigger->pid) {
		json_unsigned(json, "pid", trigger->pid);
		json_unsigned(json, "tid", trigger->tid);
	}
	json_text(json, "comm", story->thread ? story->thread->comm : NULL);
	json_text(json, "signal", trigger_signal_name(trigger));
	json_text(json, "cause", trigger_signal_cause(trigger));
	if (trigger->flags & TRIGGER_HAS_ADDRESS)
		json_hex(json, "address", trigger->address);
	json_text(json, "fault", fault_names[story->fault]);
	if (trigger->flags & TRIGGER_HANDLED)
		json_bool(json, "handled", true);
	if (story->victim_pid)
		json_unsigned(json, "victim", story->victim_pid);
	if (trigger->duration)
		json_unsigned(json, "duration", trigger->duration);
}

static void put_other_threads(struct json *json, const struct trigger_story *story)
{
	json_begin_array(json, "threads");
	for (size_t i = 0; i < story->others.count; i++) {
		const struct thread_stack *other = &story->others.items[i];

		json_begin_object(json, NULL);
		json_unsigned(json, "tid", other->thread->tid);
		json_text(json, "comm", other->thread->comm);
		stack_put_members(json, &other->stack);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_span(struct json *json, const struct busy_span *span)
{
	struct label_buffer buffer;

	json_begin_object(json, NULL);
	json_unsigned(json, "start", span->start);
	json_unsigned(json, "end", span->end);
	json_unsigned(json, "samples", span->samples);
	json_unsigned(json, "cpu_time", span->cpu_time);
	json_begin_array(json, "hottest");
	for (size_t i = 0; i < HOTTEST_IN_SPAN && span->hottest[i].function; i++) {
		json_begin_object(json, NULL);
		json_text(json, "symbol", function_label(span->hottest[i].function, &buffer));
		json_unsigned(json, "samples", span->hottest[i].samples);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

static void put_steps(struct json *json, const struct past *past)
{
	json_begin_array(json, "steps");
	for (size_t i = 0; i < past->steps.count; i++) {
		const struct past_step *step = &past->steps.items[i];

		json_begin_object(json, NULL);
		json_text(json, "type", step_names[step->kind]);
		json_unsigned(json, "time", step->time);
		json_unsigned(json, "tid", step->tid);
		json_text(json, "text", step->text[0] ? step->text : NULL);
		json_end_object(json);
	}
	json_end_array(json);
}

void story_write_json(struct json *json, const char *key, const struct trigger_story *story)
{
	struct busy_span spans[MOST_SPANS];
	size_t count = last_seconds_divide(story, spans);

	json_begin_object(json, key);
	put_facts(json, story);
	if (story->event)
		stack_put_members(json, &story->stack);
	if (story->last_seen.count) {
		json_begin_object(json, "last_sample");
		json_unsigned(json, "time", story->last_seen_time);
		stack_put_members(json, &story->last_seen);
		json_end_object(json);
	}
	if (story->others.count)
		put_other_threads(json, story);
	if (count) {
		json_begin_array(json, "before");
		for (size_t i = 0; i < count; i++)
			put_span(json, &spans[i]);
		json_end_array(json);
	}
	if (story->past.steps.count)
		put_steps(json, &story->past);
	json_end_object(json);
}

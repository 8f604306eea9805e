#include "host/output/sched/delay_json.h"

#include "host/output/common/frame_json.h"

void delay_put_priority(struct json *json, int priority)
{
	if (priority == UNKNOWN_PRIORITY)
		return;
	json_signed(json, "priority", priority_realtime_value(priority));
	if (!priority_is_realtime(priority))
		json_signed(json, "nice", priority_nice_value(priority));
}

static void put_party(struct json *json, const struct thread *thread, int priority)
{
	json_signed(json, "pid", (int32_t)thread->pid);
	json_signed(json, "tid", (int32_t)thread->tid);
	delay_put_priority(json, priority);
}

static void put_cause(struct json *json, const struct cause *cause)
{
	json_begin_object(json, NULL);
	json_text(json, "kind", cause_kind_name(cause->kind));
	json_text(json, "name", cause->name);
	json_unsigned(json, "duration", cause->duration);
	json_unsigned(json, "first", cause->first);
	json_unsigned(json, "count", cause->count);
	if (cause->throttle)
		json_text(json, "throttled",
			  cause->throttle == THROTTLE_CGROUP ? "cgroup" : "realtime");
	json_text(json, cause->throttle ? "cgroup" : "timer", cause->detail);
	if (cause->thread)
		put_party(json, cause->thread, cause->priority);
	if (cause->thread || cause->stack.count)
		stack_put_members(json, &cause->stack);
	json_end_object(json);
}

static void put_holder(struct json *json, const struct holder *holder)
{
	json_begin_object(json, NULL);
	json_text(json, "comm", holder->thread->comm);
	put_party(json, holder->thread, holder->priority);
	json_unsigned(json, "depth", holder->depth);
	json_unsigned(json, "ready", holder->kept);
	json_unsigned(json, "running", holder->running);
	stack_put_members(json, &holder->stack);
	json_end_object(json);
}

void delay_put_members(struct json *json, const struct resolved *wait,
		       const struct explanation *explanation)
{
	const struct delay *delay = wait->delay;

	if (wait->type == RESOLVED_DELAY)
		json_text(json, "reason", delay_reason_name(delay->reason));
	if (delay->reason == DELAY_TIMER)
		json_unsigned(json, "timer_late", delay->timer_late);
	if (delay->stack_is_guessed)
		json_bool(json, "stack_guessed", true);
	delay_put_priority(json, delay->priority);
	if (explanation->inverter)
		json_bool(json, "inversion", true);
	if (explanation->holder_count) {
		json_begin_array(json, "holders");
		for (size_t i = 0; i < explanation->holder_count; i++)
			put_holder(json, &explanation->holders[i]);
		json_end_array(json);
	}
	json_begin_array(json, "causes");
	for (size_t i = 0; i < explanation->cause_count; i++)
		put_cause(json, &explanation->causes[i]);
	json_end_array(json);
}

/* From a sample record to a resolved sample. */
#include "host/resolve/session/session.h"

#include "read/counter_readings.h"
#include "read/off_cpu_event.h"

#define LEAST_BASE_PERIOD 1000 /* periods may share a smaller divisor by chance */
#define MOST_BASES 8 /* in the shortest period; a divisor that fits more often is chance too */

/* The kernel turns a clock's frequency into a fixed period. For any other event this gives 0. */
static uint64_t clock_period_of(const struct stream_event *event)
{
	return event->attr.freq && event->attr.sample_freq && event_is_clock(event)
		       ? SECOND / event->attr.sample_freq
		       : 0;
}

static uint64_t period_of(const struct stream_event *event, const struct sample *sample)
{
	if (sample->type & PERF_SAMPLE_PERIOD)
		return sample->period;
	return max_u64(event->attr.freq ? clock_period_of(event) : event->attr.sample_period, 1);
}

static uint64_t greatest_divisor(uint64_t a, uint64_t b)
{
	while (b) {
		uint64_t rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

/*
 * A clock's frequency gives its period. Other events may have a fixed period whatever their
 * attribute says, and then all their periods are multiples of it. Periods that the kernel adjusts
 * soon have no large divisor in common.
 */
static uint64_t base_period_of(struct session *session, const struct stream_event *event,
			       uint64_t period)
{
	uint64_t of_clock = clock_period_of(event);

	if (of_clock)
		return of_clock;

	union map_value *slot = map_slot(&session->period_divisors, event->index, 0);
	uint64_t divisor = slot->number = greatest_divisor(period, slot->number);

	slot = map_slot(&session->period_divisors, event->index, 1);
	if (!slot->number || period < slot->number)
		slot->number = period;
	return divisor >= LEAST_BASE_PERIOD && slot->number / divisor <= MOST_BASES ? divisor : 0;
}

static const struct arch *arch_of(struct session *session, struct task *task,
				  const struct sample *sample)
{
	const struct arch *kernel = session->catalog.arch;

	if (kernel && sample->user.abi)
		task->process->arch = arch_for_abi(kernel, sample->user.abi);
	return task->process->arch ? task->process->arch : kernel;
}

/*
 * An output that shows no fields is a profile, which the events of a boot's timeline would swamp,
 * and in which a trigger's samples have no place.
 */
bool session_leaves_out(const struct session *session, const struct stream_event *event)
{
	const struct resolver *resolver = session->resolver;

	return (event->roles & ROLE_TIMELINE) &&
	       !(resolver->needs & (NEEDS_FIELDS | NEEDS_FIELDS_TEXT)) &&
	       !resolver->options->filter.events.count;
}

static bool event_may_tell_of_scheduling(const struct stream_event *event)
{
	return event->attr.type == PERF_TYPE_TRACEPOINT &&
	       (text_after(event->name, "sched:") || text_after(event->name, "irq") ||
		text_after(event->name, "timer:"));
}

/* Stages pair their events across threads, so they need those that the filters would drop. */
static bool is_unwanted(struct session *session, const struct resolved *resolved)
{
	uint32_t roles = resolved->event->roles;

	if ((session->resolver->needs & NEEDS_TRIGGER) &&
	    event_is_trigger(&session->catalog, resolved->event))
		return false;
	if (session_leaves_out(session, resolved->event))
		return true;

	if ((session->resolver->needs & NEEDS_ANY_DELAYS) &&
	    event_may_tell_of_scheduling(resolved->event))
		return false;
	return !(roles & ~(uint32_t)(ROLE_SAMPLED | ROLE_TRACKING | ROLE_TIMELINE)) &&
	       (roles & ROLE_SAMPLED) &&
	       !selection_accepts(&session->resolver->selection, resolved, session->start_time);
}

static int pass_on(struct session *session, struct resolved *resolved,
		   const struct stream_event *sampling, struct error *err)
{
	if (is_unwanted(session, resolved))
		return 0;
	if (!resolved->stack.count)
		resolved->stack =
			session_stack_of(session, task_of(session->tasks.store, resolved->thread),
					 sampling, resolved->sample);
	return stages_pass(session, 0, resolved, err);
}

static int pass_on_readings(struct session *session, struct resolved *resolved, struct error *err)
{
	struct counter_readings readings = { .catalog = &session->catalog,
					     .totals = &session->counter_values,
					     .leader = resolved->event,
					     .sample = resolved->sample,
					     .thread = resolved->thread->id };

	while ((resolved->event = counter_readings_next(&readings))) {
		resolved->period = readings.growth;
		if (pass_on(session, resolved, readings.leader, err))
			return -1;
	}
	return 0;
}

/* A total is of the whole recording, so it does not belong to a span that starts later. */
static bool total_is_wanted(struct session *session, struct resolved resolved)
{
	resolved.time = session->start_time;
	return !is_unwanted(session, &resolved);
}

int session_resolve_sample(struct session *session, const struct stream_event *event,
			   const struct sample *sample, struct error *err)
{
	struct task *task = sample->type & PERF_SAMPLE_TID
				    ? tasks_get(&session->tasks, sample->pid, sample->tid)
				    : tasks_get(&session->tasks, UINT32_MAX, UINT32_MAX);
	struct resolved resolved = {
		.type = RESOLVED_SAMPLE,
		.time = sample->time,
		.cpu = sample->type & PERF_SAMPLE_CPU ? sample->cpu : UNKNOWN_CPU,
		.thread = &task->thread,
		.event = event,
		.arch = arch_of(session, task, sample),
		.sample = sample,
		.period = period_of(event, sample),
	};

	if (time_marks_total(sample->time)) {
		resolved.time = session->namer.now;
		resolved.cpu = UNKNOWN_CPU;
		if (!total_is_wanted(session, resolved))
			return 0;
	} else if (event_is_off_cpu(event)) {
		resolved.duration = resolved.period;
	}
	time_span_add(&session->clock.span, resolved.time);
	if (event_has_readings(event))
		return pass_on_readings(session, &resolved, err);
	if (event_is_off_cpu(event)) {
		resolved.includes_ready = !event_samples_sleeps(event);
		return pass_on(session, &resolved, event, err);
	}
	resolved.base_period = base_period_of(session, event, resolved.period);
	return pass_on(session, &resolved, event, err);
}

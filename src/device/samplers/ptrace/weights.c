/*
 * The periods of samples. A thread is owed the CPU time that it has used, and each of its samples
 * pays some of that. So the periods of a thread add up to its time, however seldom it is caught.
 */
#include <errno.h>
#include <stdlib.h>

#include "device/samplers/ptrace/tracer.h"

#define STAT_UNIT (10 * MILLISECOND) /* of the times in /proc/TID/stat */

/* Periods are multiples of this, since further digits would be noise that takes room. */
#define GRAIN ((uint32_t)(20 * MICROSECOND))

/* No sample stands for less than this part of a period. */
#define LEAST_PART 4

#define MOST_MISSES 16

/* From the tracer's getting a CPU to its reading the clock. */
#define WAKING_TIME ((uint32_t)(25 * MICROSECOND))

/* More than a thread takes from getting a CPU to stopping, unless it has work to finish. */
#define STOPPING_TIME ((uint32_t)(100 * MICROSECOND))

bool weights_read_schedstat(struct traced_task *task, struct schedstat *counts)
{
	char text[72], *rest;
	size_t size = task_file_read(task, FILE_SCHEDSTAT, text, sizeof(text) - 1, 0);

	if (!size)
		return false;
	text[size] = 0;
	counts->used = strtoull(text, &rest, 10);
	counts->waited = (uint32_t)strtoull(rest, &rest, 10);
	counts->arrivals = (uint32_t)strtoull(rest, NULL, 10);
	return true;
}

void weights_count(const struct tracer *tracer, struct traced_task *task,
		   const struct proc_task *status)
{
	uint64_t before = task->counts.used;
	uint32_t arrivals = task->counts.arrivals;

	if (status) {
		uint64_t in_kernel = status->fields[STAT_SYSTEM_TIME] * STAT_UNIT;
		uint64_t grown = in_kernel - task->used_in_kernel;

		/* The kernel only samples this time, so an eighth more allows for chance. */
		task->owed_in_kernel += (int64_t)(grown + grown / 8);
		task->used_in_kernel = in_kernel;
		task->sleeps = (uint16_t)(task->sleeps << 1 | (status->state == 'S'));
		if (!tracer->has_schedstat)
			task->counts.used = status->fields[STAT_USER_TIME] * STAT_UNIT + in_kernel;
	}
	if (tracer->has_schedstat)
		weights_read_schedstat(task, &task->counts);
	if (task->counts.arrivals != arrivals)
		task->asleep_since = 0;
	else if (arrivals && status && status->state == 'S' && !task->asleep_since)
		task->asleep_since = repair_clock();

	uint64_t more = task->counts.used - min_u64(before, task->counts.used);

	task->owed += (int64_t)more;
	task->misses += more && task->misses < UINT8_MAX;
	task->process->unexplained -= (int64_t)more;
	task->looks = (uint8_t)min_u64(task->looks + more / LOOK_COST, UINT8_MAX);
}

/*
 * A running thread that a tick finds stands for its share of a period. Paying all that it is owed
 * instead would take from the start of each burst of work, and give to what follows the burst. So
 * only a part of the difference is made up at a time: the less, the coarser the kernel counts.
 */
static int64_t usual_weight(const struct tracer *tracer, const struct traced_task *task,
			    int64_t owed)
{
	int32_t share = (int32_t)tracer->share;
	uint32_t parts = tracer->has_schedstat ? 2 : 2 + (uint32_t)(2 * STAT_UNIT) / tracer->period;

	/* No sample will pay for a thread's last moments, so the first has a full share. */
	if (!task->has_sample)
		return owed > share ? owed : share;
	return share + (owed - share) / parts;
}

bool weights_is_due(const struct tracer *tracer, const struct traced_task *task)
{
	/* One that has only been woken would give none, and its timeout might begin anew. */
	return !task->asleep_since &&
	       usual_weight(tracer, task, task->owed) > tracer->period / LEAST_PART;
}

/*
 * A thread may run only while the tracer cannot: on one CPU, or where both wake at the kernel's
 * tick. By chance alone, one gap in millions is this long. A stall of the machine makes just one
 * miss.
 */
bool weights_is_overdue(const struct tracer *tracer, const struct traced_task *task)
{
	if (task->was_refused)
		return task->owed > tracer->period;
	return task->misses >= MOST_MISSES &&
	       task->owed > (int64_t)tracer->period * MOST_MISSES + (int64_t)(4 * STAT_UNIT);
}

/* Whether the call that a thread is just past has the result of a sleep whose time is up. */
static bool may_have_timed_out(const struct thread_registers *registers)
{
	int result = (int)call_result(registers);
	struct thread_call call;

	call_read(&call, registers);

	enum call_kind kind = call_kind(thread_is_partner(registers), call.number);

	return kind >= CALL_SLEEP && kind <= CALL_EPOLL &&
	       (!result || result == -ETIMEDOUT || result == -EAGAIN);
}

/* What a thread has been through between the tick and its stop. Times are in nanoseconds. */
struct way_to_stop {
	uint64_t used; /* with what the kernel had not counted yet at the tick */
	uint32_t waited;
	uint32_t elapsed;
	bool has_arrived; /* on a CPU */
};

/*
 * /proc shows a thread as running while it waits for a CPU too. It then stops where it slept or was
 * preempted, which says nothing of where it spends its time. This tells whether the thread had a
 * CPU at the tick, or lost it to the tracer.
 */
static bool had_cpu(const struct tracer *tracer, const struct traced_task *task,
		    const struct way_to_stop *way, bool in_call, bool timed_out)
{
	if (tracer->has_schedstat) {
		if (!way->has_arrived || way->used > way->waited + STOPPING_TIME)
			return true;
		if (!task->was_beside ||
		    (!task->was_alone && way->waited > way->elapsed + WAKING_TIME))
			return false;
	}
	/*
	 * It may have been woken or preempted just before: by another thread, or by a timer that
	 * the kernel lets go off along with the tracer's. So time in the kernel must back the stop.
	 * The kernel overrates that time for a thread that sleeps in step with its tick.
	 */
	if (timed_out && task->sleeps)
		return false;
	return !in_call || task->owed_in_kernel > 0 || (task->was_alone && !timed_out);
}

uint64_t weights_weigh(const struct tracer *tracer, struct traced_task *task, enum stop_place place,
		       const struct thread_registers *registers)
{
	const struct schedstat before = task->counts;
	bool in_call = place == STOP_AFTER_CALL || place == STOP_CALL_GOES_ON;
	struct proc_task status;

	/* The kernel updates a running thread's time only at its own tick, and at a stop. */
	weights_count(tracer, task,
		      in_call && !tracer->has_schedstat &&
				      task_status_read(task, FILE_STAT, &status)
			      ? &status
			      : NULL);

	const struct way_to_stop way = { task->counts.used - before.used,
					 task->counts.waited - before.waited,
					 (uint32_t)clock_now() - task->tick_time,
					 task->counts.arrivals != before.arrivals };

	/* A call that is continued stops several times. Only the first tells of the tick. */
	if (!task->is_in_call) {
		uint64_t since_tick =
			min_u64(way.used, way.elapsed - min_size(way.waited, way.elapsed));

		task->weight = 0;
		if (place != STOP_IN_WAIT &&
		    had_cpu(tracer, task, &way, in_call,
			    place == STOP_AFTER_CALL && may_have_timed_out(registers)))
			task->weight = usual_weight(tracer, task, task->owed - (int64_t)since_tick);
	}
	/* A long call stops only at its end, and stands for the ticks until then too. */
	if (in_call)
		task->weight += (int64_t)min_u64(
			way.used, (uint64_t)(tracer->ticks - task->stop_tick) * tracer->period);
	task->stop_tick = tracer->ticks;
	return task->weight > tracer->period / LEAST_PART ? (uint64_t)task->weight / GRAIN * GRAIN
							  : 0;
}

void weights_pay(struct traced_task *task, uint64_t weight, enum stop_place place)
{
	task->owed = task->has_sample ? task->owed - (int64_t)weight : 0;
	task->has_sample = true;
	task->misses = 0;
	if (place == STOP_AFTER_CALL)
		task->owed_in_kernel -= (int64_t)weight;
}

/*
 * The periods of samples. A thread is owed the CPU time that it has used, and each of its samples
 * pays some of that. So the periods of a thread add up to its time, however seldom it is caught.
 */
#include <stdlib.h>

#include "device/samplers/ptrace/tracer.h"

#define STAT_UNIT (10 * MILLISECOND) /* of the times in /proc/TID/stat */

/* Periods are multiples of this, since further digits would be noise that takes room. */
#define GRAIN ((uint32_t)(20 * MICROSECOND))

bool weights_read_schedstat(int tid, uint64_t *used, uint32_t *arrivals)
{
	char text[72], *rest;

	if (!file_read_text(procfs(), proc_path(tid, "schedstat").text, text, sizeof(text)))
		return false;
	*used = strtoull(text, &rest, 10);
	strtoull(rest, &rest, 10);
	*arrivals = (uint32_t)strtoull(rest, NULL, 10);
	return *arrivals;
}

void weights_count(const struct tracer *tracer, struct traced_task *task,
		   const struct proc_task *status)
{
	uint64_t in_kernel = status->fields[STAT_SYSTEM_TIME] * STAT_UNIT;
	uint64_t used = status->fields[STAT_USER_TIME] * STAT_UNIT + in_kernel;

	task->owed_in_kernel += (int64_t)(in_kernel - task->used_in_kernel);
	task->used_in_kernel = in_kernel;
	if (tracer->has_schedstat && !weights_read_schedstat(task->tid, &used, &task->arrivals))
		return;

	/* A thread that executes a program takes over the id of the main thread, but not its time.
	 */
	uint64_t more = used - min_u64(task->used, used);

	task->used = used;
	task->owed += (int64_t)more;
	task->process->unexplained -= (int64_t)more;
	task->looks = (uint8_t)min_u64(task->looks + more / LOOK_COST, UINT8_MAX);
}

/*
 * A running thread that a tick finds stands for its share of a period. Paying all that it is owed
 * instead would take from the start of each burst of work, and give to what follows the burst. So
 * only a part of the difference is made up at a time: the less, the coarser the kernel counts.
 */
static int64_t usual_weight(const struct tracer *tracer, const struct traced_task *task)
{
	int32_t share = (int32_t)tracer->share;
	uint32_t parts = tracer->has_schedstat ? 2 : 2 + (uint32_t)(2 * STAT_UNIT) / tracer->period;

	/* No sample will pay for a thread's last moments, so the first has at least a full share.
	 */
	if (!task->has_sample)
		return task->owed > share ? task->owed : share;
	return share + (task->owed - share) / parts;
}

bool weights_is_due(const struct tracer *tracer, const struct traced_task *task)
{
	return usual_weight(tracer, task) > tracer->period / 4;
}

/*
 * A thread that has been woken counts as running while it waits for a CPU, and stops at the end of
 * the call that it slept in. Where that may be so, the sample needs time in the kernel to back it.
 */
uint64_t weights_weigh(const struct tracer *tracer, struct traced_task *task, enum stop_place place)
{
	int64_t weight = usual_weight(tracer, task);
	uint32_t arrivals = task->arrivals;

	if (place == STOP_AFTER_CALL) {
		struct proc_task status;
		int64_t missed = (int64_t)(tracer->ticks - task->stop_tick) * tracer->period;

		if (!proc_task_read(task->tid, &status))
			return 0;
		weights_count(tracer, task, &status);
		if (!task->was_displaced && task->owed_in_kernel <= 0 &&
		    (!tracer->has_schedstat || task->arrivals != arrivals))
			return 0;
		/* A long call stops only at its end, and stands for the ticks until then too. */
		if (task->owed > weight)
			weight = task->owed < weight + missed ? task->owed : weight + missed;
	}
	return place == STOP_IN_WAIT || weight < GRAIN ? 0 : (uint64_t)weight / GRAIN * GRAIN;
}

void weights_pay(struct traced_task *task, uint64_t weight, enum stop_place place)
{
	task->owed = task->has_sample ? task->owed - (int64_t)weight : 0;
	task->has_sample = true;
	if (place == STOP_AFTER_CALL)
		task->owed_in_kernel -= (int64_t)weight;
}

#include "device/modes/boot/newcomers.h"

#include "device/modes/keep/tracer_work.h"
#include "device/samplers/ptrace/tracer.h"

#define NEWEST_IDS 4	 /* whose execs and exits are watched for */
#define MOST_TICKS 30000 /* five minutes by default: a kept boot goes on for ever */

/* Looks in a tick: for so many ticks after a new id, and otherwise. */
#define BUSY_TICKS 8
#define BUSY_LOOKS 10
#define QUIET_LOOKS 3
#define REST_FACTOR 3 /* on a slow CPU, a look is followed by a rest this many times as long */

/* A process with threads is left to the next tick. */
static void see_end(struct tracer *tracer, struct traced_task *process)
{
	if (process->thread_count > 1 || task_exists(process->tid))
		return;
	if (tracer->setup.wishes->see_look)
		tracer->setup.wishes->see_look(tracer, process, NULL);
	followed_forget(tracer, process);
}

/* A new process is often the next of a script, whose last one has then just ended. */
uint64_t newcomers_look(struct tracer *tracer, uint64_t due)
{
	struct proc_task status;
	int last_pid;

	tracer_work_before_wait(tracer, due);
	if (tracer->ticks > MOST_TICKS)
		return due;

	uint64_t began = clock_now();

	tracer_read_load(tracer, &last_pid);

	bool has_new = last_pid != tracer->last_pids[0];

	FOR_EACH_TASK(task, tracer) {
		bool is_young = task->looks && (unsigned)(last_pid - task->tid) < NEWEST_IDS;

		if (task != task->process || !(is_young || has_new))
			continue;
		if (tracer->stopping)
			stops_take(tracer);
		if (is_young && proc_task_read(task->tid, &status))
			followed_see_status(tracer, task, &status);
		else
			see_end(tracer, task);
	}
	if (last_pid != tracer->last_pids[1]) {
		followed_find_new(tracer, last_pid);
		tracer->newcomer_tick = tracer->ticks;
	}

	uint32_t pause =
		tracer->period /
		(tracer->ticks - tracer->newcomer_tick < BUSY_TICKS ? BUSY_LOOKS : QUIET_LOOKS);
	uint64_t now = clock_now();

	return min_u64(due,
		       now + max_u64(max_u64(pause, MILLISECOND), (now - began) * REST_FACTOR));
}

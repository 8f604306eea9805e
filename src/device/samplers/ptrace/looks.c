/*
 * Finds the threads that are running. A look at one costs two files of /proc, so only those that
 * have lately used the CPU get one in each tick. The others are swept when the clock of their
 * process, which is far cheaper to read, has gone further than the busy ones explain.
 */
#include <sched.h>

#include "device/kernel/priority.h"
#include "device/samplers/ptrace/tracer.h"

#define POLICY_DEADLINE 6

/* One rank higher, the tracer can also catch the thread running on its own CPU. */
bool looks_outrank(struct tracer *tracer, const struct proc_task *status)
{
	int priority = status->fields[STAT_POLICY] == POLICY_DEADLINE
			       ? MOST_PRIORITY
			       : (int)status->fields[STAT_REALTIME_PRIORITY];
	struct error ignored;

	for (int wanted = priority + 1; priority && wanted >= priority; wanted--) {
		if (wanted > tracer->priority && wanted > tracer->setup.priority &&
		    priority_raise(wanted, &ignored) == 0)
			tracer->priority = wanted;
	}
	return tracer->priority >= priority || tracer->setup.priority >= priority;
}

void looks_refuse(struct tracer *tracer, struct traced_task *task, const struct error *why)
{
	if (!task->was_refused && !task->process->was_told) {
		task->process->was_told = true;
		tracer->channel->losses[LOSS_UNTRACEABLE]++;
		send_notice(tracer, why->text);
	}
	task->was_refused = true;
}

static void try_sample(struct tracer *tracer, struct traced_task *task,
		       const struct proc_task *status)
{
	bool is_spared = task->process->spared_until - tracer->ticks <= MOST_SPARED_TICKS;
	bool is_due = status->state == 'R' && !is_spared && weights_is_due(tracer, task);
	struct error why;

	/* A real-time thread may keep the tracer from ever seeing it run. */
	if (!is_due && task->owed < tracer->period)
		return;
	if (!looks_outrank(tracer, status)) {
		error_set_plain(
			&why,
			"cannot sample %s (%d): perflet may not match its real-time priority\n"
			"run as root, or raise ulimit -r",
			status->comm, task->tid);
	} else if (!is_due) {
		return;
	} else if (!permission_lacks_bits(status) && bystanders_seize_with(tracer, task)) {
		task->was_refused = false;
		task->is_urgent = status->fields[STAT_REALTIME_PRIORITY] ||
				  task->process->tid == 1 ||
				  status->fields[STAT_POLICY] == POLICY_DEADLINE;
		task->was_alone = tracer->runnable <= 2;
		task->was_beside = task->cpu == sched_getcpu();
		task->tick_time = tracer->tick_time;
		stops_interrupt(tracer, task);
		return;
	} else if (!task->was_refused && permission_check(task->tid, &why) == 0) {
		return;
	}
	looks_refuse(tracer, task, &why);
}

/* A thread that cannot be caught gets samples without a stack, so that all shares stay true. */
static void settle_without_stop(struct tracer *tracer, struct traced_task *task)
{
	struct sample sample = { .period = (uint64_t)task->owed };

	weights_pay(task, sample.period, STOP_IN_PROGRAM);
	send_sample_start(tracer, task, &sample);
	send_sample(tracer, &sample);
}

static void look(struct tracer *tracer, struct traced_task *task)
{
	const struct tracer_wishes *wishes = tracer->setup.wishes;
	struct traced_task *process = task->process;
	struct proc_task status;
	struct error why;

	if (tracer->stopping || tracer->stays)
		stops_take(tracer);
	/* An exec in another thread ends the main one, and its tracer is not told. */
	if ((task->is_stopping || task->is_in_call) && stops_take_next(tracer, task->tid) < 0)
		stops_forget(tracer, task);

	bool is_there = task_status_read(task, FILE_STAT, &status);
	bool lives = is_there && !proc_task_has_ended(&status);

	if (lives)
		followed_see_status(tracer, task, &status);
	if (has_sleep_hooks && wishes->see_look)
		wishes->see_look(tracer, task, lives ? &status : NULL);
	/*
	 * A main thread that has exited is a zombie while the other threads go on, and /proc lacks
	 * it for a moment while one of them executes a program, or for good under hidepid.
	 */
	if (!lives) {
		stops_forget(tracer, task);
		if (task != process ||
		    (is_there ? status.thread_count == 1 : !task_exists(task->tid)))
			followed_forget(tracer, task);
		else if (!is_there && !task->was_refused && permission_check(task->tid, &why) < 0)
			looks_refuse(tracer, task, &why);
		return;
	}
	if (task->is_stopping)
		return;
	task->looks -= task->looks > 0;
	task->cpu = (uint16_t)status.fields[STAT_CPU];
	weights_count(tracer, task, &status);
	if (!task->looks)
		task_files_close(task);
	if (tracer->stays && process->is_chosen &&
	    !(task->outranks = !looks_outrank(tracer, &status)))
		tracer_seize(tracer, task);
	if (tracer->channel->phase != TRACER_SAMPLES || !task->is_target || !process->is_chosen ||
	    process->is_held || (has_sleep_hooks && wishes->only_looks) ||
	    !cpu_set_has(&tracer->setup.target->cpus, task->cpu)) {
		task->owed = 0;
		return;
	}
	if (weights_is_overdue(tracer, task))
		settle_without_stop(tracer, task);
	try_sample(tracer, task, &status);
}

/* Read before the looks at its threads, the clock shows no time that those will not explain. */
static void read_clock(struct traced_task *process)
{
	uint64_t used = process_cpu_time(process->tid);

	if (process->is_swept && process->unexplained > 0)
		process->unexplained = 0; /* threads that have ended used it */
	process->unexplained += (int64_t)(used - process->process_used);
	process->process_used = used;
}

void looks_take(struct tracer *tracer, bool all)
{
	const struct tracer_wishes *wishes = tracer->setup.wishes;

	/* One more entry gets a look in each tick, or idle threads that end would stay. */
	if (!tracer->next_forced || ++tracer->next_forced >= tracer->tasks_end)
		tracer->next_forced = tracer->tasks;
	FOR_EACH_TASK(task, tracer) {
		if (task == task->process)
			read_clock(task);
		task->was_looked_at =
			all || task->looks || task->is_stopping || task == tracer->next_forced;
		if (task->was_looked_at)
			look(tracer, task);
	}
	FOR_EACH_TASK(task, tracer) {
		if (task == task->process)
			task->is_swept = (has_sleep_hooks && wishes->wants_sweep &&
					  wishes->wants_sweep(tracer, task)) ||
					 !task->process_used ||
					 task->unexplained > (task->thread_count - 1) * LOOK_COST;
	}
	FOR_EACH_TASK(task, tracer) {
		if (task->process->is_swept && !task->was_looked_at)
			look(tracer, task);
	}
}

#include "device/features/sched/threads.h"

#include "device/kernel/procfs.h"

static bool belongs_to_target(struct drain *drain, const struct watched_thread *thread)
{
	const struct target *target = &drain_plan(drain)->target;

	if (target->kind == TARGET_THREADS)
		return target_has_id(target, (int)thread->tid);
	if (target->kind != TARGET_SYSTEM && target->no_inherit)
		return target_has_id(target, (int)thread->pid);
	return drain_records_process(drain, (int)thread->pid);
}

/* The thread's own slot, or else the one that is best given up for it. */
static struct watched_thread *find_slot(struct watched_threads *threads, uint32_t tid)
{
	struct watched_thread *set = &threads->slots[(size_t)(tid % THREAD_SETS) * THREAD_WAYS];
	struct watched_thread *spare = &set[threads->evictions % THREAD_WAYS];

	for (struct watched_thread *slot = set; slot < set + THREAD_WAYS; slot++) {
		if (slot->tid == tid)
			return slot;
		if (!slot->tid || (spare->is_target && !slot->is_target))
			spare = slot;
	}
	threads->evictions++;
	return spare;
}

struct watched_thread *threads_get(struct watched_threads *threads, struct drain *drain,
				   uint32_t tid)
{
	struct watched_thread *thread = tid ? find_slot(threads, tid) : &threads->idle;

	if (thread->tid == tid)
		return thread;

	int pid = proc_status_number((int)tid, "Tgid:");

	*thread = (struct watched_thread){ .tid = tid, .pid = pid > 0 ? (uint32_t)pid : tid };
	thread->is_target = belongs_to_target(drain, thread);
	return thread;
}

static void see_fork(struct watched_threads *threads, struct drain *drain,
		     const struct task_record *task)
{
	const struct event_plan *plan = drain_plan(drain);
	bool by_descent =
		plan->target.kind == TARGET_COMMAND || plan->target.kind == TARGET_PROCESSES;
	/* /proc cannot tell that: a daemon's parent is init. */
	bool inherits = by_descent && !task->existing && !plan->target.no_inherit &&
			threads_get(threads, drain, task->parent_tid)->is_target;
	struct watched_thread *thread = find_slot(threads, task->tid);

	if (thread->tid != task->tid || !task->existing)
		*thread = (struct watched_thread){ .tid = task->tid, .pid = task->pid };
	if (by_descent && !task->existing && !plan->chooses_processes)
		thread->is_target = inherits;
	else
		thread->is_target |= belongs_to_target(drain, thread);
}

void threads_see_record(struct watched_threads *threads, struct drain *drain,
			const struct perf_event_header *record)
{
	struct task_record task;
	struct comm_record name;

	if (record->type == PERF_RECORD_FORK && task_record_parse(record, &task))
		see_fork(threads, drain, &task);
	if (record->type != PERF_RECORD_COMM || !comm_record_parse(record, &name))
		return;

	struct watched_thread *thread = threads_get(threads, drain, name.tid);

	/* An exec is followed by all the mappings, and --comm goes by the name. */
	thread->is_named = true;
	thread->is_described |= name.exec;
	thread->is_target |= belongs_to_target(drain, thread);
}

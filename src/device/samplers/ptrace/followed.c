/*
 * Which tasks belong to the target, and their records. The kernel gives out ids in order, so the
 * tasks that are new in a tick are those between the last id then and now.
 */
#include <unistd.h>

#include "base/map.h"
#include "base/text.h"
#include "device/samplers/ptrace/tracer.h"

/* With more new ids than this, as when they wrap, it is quicker to list all tasks. */
#define MOST_NEW_IDS 512

/* Where the last id is not told, the list that is a safety net elsewhere has to find them all. */
#define LISTED_WITHOUT_IDS 16
#define TICKS_PER_LISTED 4

#define NEWBORN_LOOKS 4
#define UNSETTLED_AT_FIRST 4

struct traced_task *followed_find(const struct tracer *tracer, int tid)
{
	FOR_EACH_TASK(task, tracer) {
		if (task->tid == tid)
			return task;
	}
	return NULL;
}

static struct traced_task *take_entry(struct tracer *tracer)
{
	struct traced_task *task = tracer->tasks;

	while (task < tracer->tasks_end && task->tid)
		task++;
	if (task < tracer->tasks_limit) {
		tracer->tasks_end += task == tracer->tasks_end;
		return memset(task, 0, sizeof(*task));
	}
	if (!tracer->was_full) {
		send_notice(tracer, "too many threads to sample them all\nraise --memory");
		tracer->channel->losses[LOSS_UNTRACEABLE]++;
	}
	tracer->was_full = true;
	return NULL;
}

static void put_task_record(struct tracer *tracer, uint32_t type, const struct traced_task *task,
			    int parent)
{
	struct record_origin origin = send_origin(tracer, task);
	const struct task_record record = { origin.pid,	      (uint32_t)parent, origin.tid,
					    (uint32_t)parent, origin.time,	false };

	send_record(tracer,
		    task_record_build(tracer->buffer, type, &record, &tracer->layout, &origin));
}

/* These are 0 while a process has no memory, and for one that may not be traced. */
static uint32_t hash_of_image(const struct proc_task *status)
{
	const uint64_t *fields = status->fields;

	if (!fields[STAT_STACK_START])
		return 0;
	return (uint32_t)hash_u64(fields[STAT_STACK_START] + fields[STAT_CODE_END] +
				  status->only_forked);
}

void followed_see_status(struct tracer *tracer, struct traced_task *task,
			 const struct proc_task *status)
{
	const struct tracer_wishes *wishes = tracer->setup.wishes;
	uint32_t name = (uint32_t)hash_bytes(status->comm, strlen(status->comm));
	uint32_t image = task == task->process ? hash_of_image(status) : 0;
	bool executed = image && image != task->image_hash;

	task->is_held &= status->only_forked;
	if (task == task->process && !task->is_chosen)
		task->is_chosen = !wishes->chooses ||
				  wishes->chooses(wishes->choice, task->tid, status->comm);
	if (executed) {
		task->image_hash = image;
		task->mappings_hash = 0;
		task->telling += 2; /* a reader forgets the mappings, so all count as untold */
		task->unsettled = UNSETTLED_AT_FIRST;
		task->stack_end = 0;
		task_files_close(task); /* after vfork(), its memory was another's */
	}
	/*
	 * A thread that executes a program takes the main thread's id, and brings its own time. A
	 * sample that is being taken may have been given some of that already.
	 */
	if (executed && task->had_threads) {
		weights_count(tracer, task, status);
		task->owed = task->weight = task->unexplained = 0;
		task->is_attached &= tracer->stays;
	}
	if (tracer->is_tracking && (executed || name != task->name_hash)) {
		struct record_origin origin = send_origin(tracer, task);
		const struct comm_record comm = { origin.pid, origin.tid,
						  executed && !status->only_forked, status->comm };

		send_record(tracer,
			    comm_record_build(tracer->buffer, &comm, &tracer->layout, &origin));
	}
	task->name_hash = name;
}

/*
 * A process may have lost its parent before it is found. The orphans of a command become the
 * recorder's children, and whoever is in a session descends from the process that began it.
 */
static bool belongs(const struct tracer *tracer, const struct proc_task *status,
		    const struct traced_task *parent)
{
	const struct target *target = tracer->setup.target;

	if (target->kind == TARGET_SYSTEM)
		return true;
	if (target->kind == TARGET_THREADS || target->no_inherit)
		return false;
	return parent ||
	       (status->fields[STAT_START_TIME] >= tracer->started &&
		(followed_find(tracer, (int)status->fields[STAT_SESSION]) ||
		 (target->kind == TARGET_COMMAND && status->parent_pid == tracer->recorder)));
}

struct traced_task *followed_meet(struct tracer *tracer, int tid, bool surely)
{
	const struct target *target = tracer->setup.target;
	struct traced_task *task = followed_find(tracer, tid), *process = NULL;
	struct proc_task status;

	if (task || tid == tracer->recorder || !proc_task_read(tid, &status) || status.is_kernels ||
	    text_equal(status.comm, TRACER_NAME))
		return task;
	/* A main thread that has exited is a zombie while the other threads go on. */
	if (status.state == 'Z' && (status.is_thread || status.thread_count < 2))
		return NULL;

	struct traced_task *parent = followed_find(tracer, status.parent_pid);

	/*
	 * LeakSanitizer and crash reporters make a child that has no exit signal and attaches to
	 * its parent. It would fail during a sample.
	 */
	if (parent && !status.fields[STAT_EXIT_SIGNAL] && tracer->period)
		parent->spared_until = tracer->ticks + SPARED_TIME / tracer->period + 1;
	if (status.is_thread ? !(process = followed_find(tracer, proc_status_number(tid, "Tgid:")))
			     : !surely && !belongs(tracer, &status, parent))
		return NULL;
	if (!(task = take_entry(tracer)))
		return NULL;
	if (parent && !process)
		parent->had_children = true;
	task->tid = tid;
	task->process = process ? process : task;
	task->process->had_threads = task->process->thread_count++;
	task->is_chosen = parent && parent->is_chosen;
	task->is_target = target->kind == TARGET_THREADS
				  ? target_has_id(target, tid)
				  : !tracer->is_tracking || !target->no_inherit;
	task->telling = tracer->ticks << 12; /* unlike that of an earlier owner of the id */
	if (tracer->is_tracking) {
		put_task_record(tracer, PERF_RECORD_FORK, task,
				process ? process->tid : status.parent_pid);
		task->looks = NEWBORN_LOOKS;
		task->owed_in_kernel = 1;
	} else {
		/* What it has used so far is no part of the recording. */
		weights_count(tracer, task, &status);
		task->owed = task->owed_in_kernel = task->process->unexplained = task->looks = 0;
		task->process_used = process ? 0 : process_cpu_time(tid);
	}
	followed_see_status(tracer, task, &status);
	return task;
}

/* Meets one more task of a list of all that goes round and round. False at the list's end. */
static bool list_next(struct tracer *tracer)
{
	int id;

	if (tracer->listed_pid > 0) {
		if ((id = proc_next_id(&tracer->threads))) {
			followed_meet(tracer, id, false);
			return true;
		}
		folder_reader_close(&tracer->threads);
	} else if (!tracer->listed_pid && !folder_reader_open(&tracer->processes, procfs(), ".")) {
		return false;
	}
	if (!(tracer->listed_pid = id = proc_next_id(&tracer->processes))) {
		folder_reader_close(&tracer->processes);
		return false;
	}
	if (!followed_meet(tracer, id, false) ||
	    !folder_reader_open(&tracer->threads, procfs(), proc_path(id, "task").text))
		tracer->listed_pid = -1;
	return true;
}

static void list_rest(struct tracer *tracer)
{
	while (list_next(tracer))
		stops_take(tracer);
}

void followed_find_first(struct tracer *tracer, int last_pid)
{
	const struct target *target = tracer->setup.target;
	struct proc_task own;

	if (proc_task_read(getpid(), &own))
		tracer->started = own.fields[STAT_START_TIME];
	for (size_t i = 0; i < target->id_count; i++)
		followed_meet(tracer, proc_status_number(target->ids[i], "Tgid:"), true);
	if (target->kind == TARGET_COMMAND)
		tracer->tasks->is_held = true;
	else
		list_rest(tracer);
	tracer->last_pids[0] = tracer->last_pids[1] = last_pid;
	tracer->is_tracking = true;
}

void followed_find_new(struct tracer *tracer, int last_pid)
{
	/* Each id is tried in two ticks, since a task has its id a moment before /proc shows it. */
	int id = tracer->last_pids[1];

	tracer->last_pids[1] = tracer->last_pids[0];
	tracer->last_pids[0] = last_pid;
	if ((unsigned)(last_pid - id) > MOST_NEW_IDS) {
		list_rest(tracer);
		list_rest(tracer);
		return;
	}
	while (id++ < last_pid)
		followed_meet(tracer, id, false);
	for (unsigned left = last_pid ? tracer->ticks % TICKS_PER_LISTED == 0 : LISTED_WITHOUT_IDS;
	     left-- && list_next(tracer);)
		continue;
}

static void drop(struct tracer *tracer, struct traced_task *task)
{
	if (has_sleep_hooks && tracer->setup.wishes->see_look)
		tracer->setup.wishes->see_look(tracer, task, NULL);
	put_task_record(tracer, PERF_RECORD_EXIT, task, task->process->tid);
	stops_forget(tracer, task);
	task_files_close(task);
	task->process->thread_count--;
	task->tid = 0;
}

void followed_forget(struct tracer *tracer, struct traced_task *task)
{
	FOR_EACH_TASK(thread, tracer) {
		if (thread->process == task && thread != task)
			drop(tracer, thread);
	}
	drop(tracer, task);
}

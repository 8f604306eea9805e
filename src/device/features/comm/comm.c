#include "device/features/comm/comm.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/text.h"
#include "device/kernel/procfs.h"

#define KERNEL_COMM_LENGTH 15
#define MOST_FOLLOWED 1024
#define MOST_SEARCHED_THREADS 256
#define SEARCH_PERIOD (200 * MILLISECOND)

struct followed_programs {
	const char *name;
	bool greeted;
	bool was_full;
	uint64_t next_search;
	size_t count;
	size_t next_reused;
	uint32_t pids[MOST_FOLLOWED]; /* when it is full, one that has exited makes room */
};

static bool wanted(const void *settings, const struct event_plan *plan)
{
	(void)plan;
	return ((const struct comm_settings *)settings)->name;
}

/*
 * Without another target it watches the whole system, where that is allowed. Elsewhere the recorder
 * itself stands in as the target, which never ends, and programs are attached to as they are found.
 */
static int prepare(void *settings, struct event_plan *plan, struct error *err)
{
	struct target *target = &plan->target;

	(void)err;
	plan->chooses_processes |= wanted(settings, plan);
	if (!wanted(settings, plan) || target->kind != TARGET_COMMAND)
		return 0;
	target->kind = TARGET_SYSTEM;
	if (!geteuid() || event_setting(&plan->opener, "paranoid") <= 0)
		return 0;
	target->kind = TARGET_PROCESSES;
	target->ids[0] = getpid();
	target->id_count = target->named_count = 1;
	target->expected_threads = MOST_SEARCHED_THREADS;
	notify(plan->notifier, "a program is found only a moment after it starts\n"
			       "run as root to record it from its first instruction");
	return 0;
}

static int start(const struct feature_use *use, struct event_plan *plan, struct drain *drain,
		 struct error *err)
{
	struct followed_programs *comm = use->state;

	(void)plan, (void)drain, (void)err;
	comm->name = ((const struct comm_settings *)use->settings)->name;
	return 0;
}

static bool has_name(const struct followed_programs *comm, const char *name)
{
	return !strncmp(name, text_base_name(comm->name), KERNEL_COMM_LENGTH);
}

static uint32_t *find(struct followed_programs *comm, uint32_t pid)
{
	for (size_t i = comm->count; i-- > 0;) {
		if (comm->pids[i] == pid)
			return &comm->pids[i];
	}
	return NULL;
}

static bool follow(struct drain *drain, struct followed_programs *comm, uint32_t pid)
{
	if (comm->count < MOST_FOLLOWED) {
		comm->pids[comm->count++] = pid;
		return true;
	}
	for (size_t i = 0; i < MOST_FOLLOWED; i++) {
		uint32_t *slot = &comm->pids[comm->next_reused++ % MOST_FOLLOWED];

		if (kill((int)*slot, 0) < 0 && errno == ESRCH) {
			*slot = pid;
			return true;
		}
	}
	if (!comm->was_full)
		notify(drain_plan(drain)->notifier,
		       "--comm follows %d processes at most\nuse -a or -G", MOST_FOLLOWED);
	comm->was_full = true;
	return false;
}

/* A new process is followed if its parent is, whoever had its id before. */
static void see_fork(struct drain *drain, struct followed_programs *comm,
		     const struct task_record *task)
{
	uint32_t *known = find(comm, task->pid);
	bool inherits = find(comm, task->parent_pid);

	if (inherits && !known)
		follow(drain, comm, task->pid);
	if (!inherits && known && !task->existing)
		*known = comm->pids[--comm->count];
}

static bool see_record(void *state, struct drain *drain, const struct perf_event_header *record)
{
	struct followed_programs *comm = state;
	struct record_origin origin = { 0 };
	struct task_record task;
	struct comm_record name;

	if (record->type == PERF_RECORD_FORK && task_record_parse(record, &task)) {
		see_fork(drain, comm, &task);
		return find(comm, task.pid);
	}
	if (record->type == PERF_RECORD_COMM && comm_record_parse(record, &name) &&
	    name.pid == name.tid && !find(comm, name.pid) && has_name(comm, name.name) &&
	    follow(drain, comm, name.pid) && !name.exec && record != &drain_buffer(drain)->header) {
		/* The kernel tells that it has renamed itself, and its past was dropped. */
		drain_describe_process(drain, (int)name.pid);
	}
	if (record->type == PERF_RECORD_COMM || record->type == PERF_RECORD_EXIT ||
	    record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
		memcpy(&origin.pid, record + 1, sizeof(origin.pid));
	else if (record->type == PERF_RECORD_SWITCH_CPU_WIDE)
		drain_record_origin(drain, record, &origin);
	else
		return true;
	return origin.pid == KERNEL_PID || find(comm, origin.pid);
}

static bool see_sample(void *state, struct drain *drain, uint32_t event, struct sample *sample)
{
	return find(state, sample->pid) || drain_plan(drain)->events.events[event].tells_of_other;
}

static void attach(struct drain *drain, struct followed_programs *comm, int pid)
{
	bool others_live = false;

	for (size_t i = 0; i < comm->count; i++)
		others_live |= kill((int)comm->pids[i], 0) == 0;
	if (!others_live)
		comm->count = 0;
	follow(drain, comm, (uint32_t)pid);
	drain_attach_process(drain, pid, !others_live);
}

static void search(struct drain *drain, struct followed_programs *comm)
{
	struct folder_reader processes;
	struct proc_task task;

	if (!folder_reader_open(&processes, procfs(), "."))
		return;
	for (int pid; (pid = proc_next_id(&processes));) {
		if (!find(comm, (uint32_t)pid) && proc_task_read(pid, &task) && task.state != 'Z' &&
		    has_name(comm, task.comm) && kill(pid, 0) == 0)
			attach(drain, comm, pid);
	}
	folder_reader_close(&processes);
}

static void after_drain(void *state, struct drain *drain, uint64_t now)
{
	struct followed_programs *comm = state;

	if (drain_plan(drain)->target.expected_threads && now >= comm->next_search) {
		comm->next_search = now + SEARCH_PERIOD;
		search(drain, comm);
	}
	if (!comm->greeted && !comm->count)
		notify(drain_plan(drain)->notifier, "waiting for a program named %s", comm->name);
	comm->greeted = true;
}

const struct option_spec comm_options[] = {
	{ "comm", 0, "NAME", option_text, offsetof(struct comm_settings, name),
	  "wait for programs of this name, and follow them across restarts" },
	{ 0 },
};

const struct feature comm_feature = {
	.prepare = prepare,
	.wanted = wanted,
	.memory.state = sizeof(struct followed_programs),
	.start = start,
	.see_record = see_record,
	.see_sample = see_sample,
	.after_drain = after_drain,
};

#include "device/features/comm/comm.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/text.h"
#include "device/kernel/procfs.h"
#include "device/recorder/synthesis.h"

#define KERNEL_COMM_LENGTH 15
#define MOST_FOLLOWED 1024
#define MOST_SEARCHED_THREADS 256
#define SEARCH_PERIOD (200 * MILLISECOND)

struct comm {
	uint32_t outsider; /* while it is being described */
	bool greeted;
	bool was_full;
	uint64_t next_search;
	size_t count;
	size_t next_reused;
	uint32_t pids[MOST_FOLLOWED]; /* when it is full, one that has exited makes room */
};

extern const struct feature comm_feature;

static bool wanted(const struct recorder *recorder)
{
	return recorder->options->comm;
}

void comm_choose_target(struct recorder *recorder)
{
	struct target *target = &recorder->target;

	target->kind = TARGET_SYSTEM;
	if (!geteuid() || event_setting(&recorder->opener, "paranoid") <= 0)
		return;
	target->kind = TARGET_PROCESSES;
	target->ids[0] = getpid();
	target->id_count = target->named_count = 1;
	target->expected_threads = MOST_SEARCHED_THREADS;
	notify(recorder->notifier, "a program is found only a moment after it starts\n"
				   "run as root to record it from its first instruction");
}

static bool has_name(const struct recorder *recorder, const char *name)
{
	return !strncmp(name, text_base_name(recorder->options->comm), KERNEL_COMM_LENGTH);
}

static uint32_t *find(struct comm *comm, uint32_t pid)
{
	for (size_t i = comm->count; i-- > 0;) {
		if (comm->pids[i] == pid)
			return &comm->pids[i];
	}
	return NULL;
}

static bool passes(struct comm *comm, uint32_t pid)
{
	return (pid && pid == comm->outsider) || find(comm, pid);
}

bool comm_follows(const struct recorder *recorder, uint32_t pid)
{
	struct comm *comm = feature_state(recorder, &comm_feature);

	return !comm || passes(comm, pid);
}

void comm_describe_outsider(struct recorder *recorder, int pid)
{
	struct comm *comm = feature_state(recorder, &comm_feature);

	if (comm)
		comm->outsider = (uint32_t)pid;
	synthesize_process(recorder, pid);
	if (comm)
		comm->outsider = 0;
}

static bool follow(struct recorder *recorder, struct comm *comm, uint32_t pid)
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
		notify(recorder->notifier, "--comm follows %d processes at most\nuse -a or -G",
		       MOST_FOLLOWED);
	comm->was_full = true;
	return false;
}

/* A new process is followed if its parent is, whoever had its id before. */
static void see_fork(struct recorder *recorder, struct comm *comm, const struct task_record *task)
{
	uint32_t *known = find(comm, task->pid);
	bool inherits = find(comm, task->parent_pid);

	if (inherits && !known)
		follow(recorder, comm, task->pid);
	if (!inherits && known && !task->existing)
		*known = comm->pids[--comm->count];
}

static bool see_record(struct recorder *recorder, void *state,
		       const struct perf_event_header *record)
{
	struct comm *comm = state;
	struct record_origin origin = { 0 };
	struct task_record task;
	struct comm_record name;

	if (record->type == PERF_RECORD_FORK && task_record_parse(record, &task)) {
		see_fork(recorder, comm, &task);
		return passes(comm, task.pid);
	}
	if (record->type == PERF_RECORD_COMM && comm_record_parse(record, &name) &&
	    name.pid == name.tid && !find(comm, name.pid) && has_name(recorder, name.name) &&
	    follow(recorder, comm, name.pid) && !name.exec && record != &recorder->buffer->header) {
		/* It has renamed itself, and its past was dropped. */
		synthesize_process(recorder, (int)name.pid);
	}
	if (record->type == PERF_RECORD_COMM || record->type == PERF_RECORD_EXIT ||
	    record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
		memcpy(&origin.pid, record + 1, sizeof(origin.pid));
	else if (record->type == PERF_RECORD_SWITCH_CPU_WIDE)
		record_origin_parse(&recorder->layouts[recorder->tracking], record, &origin);
	else
		return true;
	return origin.pid == KERNEL_PID || passes(comm, origin.pid);
}

static bool see_sample(struct recorder *recorder, void *state, uint32_t event,
		       struct sample *sample)
{
	return find(state, sample->pid) || recorder->events.events[event].tells_of_other;
}

static void attach(struct recorder *recorder, struct comm *comm, int pid)
{
	struct target *target = &recorder->target;
	bool others_live = false;
	struct error err;

	for (size_t i = 0; i < comm->count; i++)
		others_live |= kill((int)comm->pids[i], 0) == 0;
	if (!others_live) {
		counters_release(recorder);
		recorder->counters.thread_count = comm->count = 0;
	}
	follow(recorder, comm, (uint32_t)pid);
	target->ids[0] = pid;
	if (counters_open_all(recorder, &err) < 0)
		notify(recorder->notifier, "%s", err.text);
	counters_enable(recorder, true);
	for (size_t i = 0; i < target->id_count; i++)
		synthesize_process(recorder, target->ids[i]);
	counters_enable(recorder, false);
	target->ids[0] = getpid();
	target->id_count = 1;
}

static void search(struct recorder *recorder, struct comm *comm)
{
	struct folder_reader processes;
	struct proc_task task;

	if (!folder_reader_open(&processes, procfs(), "."))
		return;
	for (int pid; (pid = proc_next_id(&processes));) {
		if (!find(comm, (uint32_t)pid) && proc_task_read(pid, &task) && task.state != 'Z' &&
		    has_name(recorder, task.comm) && kill(pid, 0) == 0)
			attach(recorder, comm, pid);
	}
	folder_reader_close(&processes);
}

static void after_drain(struct recorder *recorder, void *state, uint64_t now, unsigned requests)
{
	struct comm *comm = state;

	(void)requests;
	if (recorder->target.expected_threads && now >= comm->next_search) {
		comm->next_search = now + SEARCH_PERIOD;
		search(recorder, comm);
	}
	if (!comm->greeted && !comm->count)
		notify(recorder->notifier, "waiting for a program named %s",
		       recorder->options->comm);
	comm->greeted = true;
}

const struct feature comm_feature = {
	.wanted = wanted,
	.state_size = sizeof(struct comm),
	.see_record = see_record,
	.see_sample = see_sample,
	.after_drain = after_drain,
};

#include "device/features/comm/comm.h"

#include <errno.h>
#include <pwd.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "device/kernel/procfs.h"

#define KERNEL_COMM_LENGTH 15
#define MOST_FOLLOWED 1024
#define MOST_SEARCHED_THREADS 256
#define SEARCH_PERIOD (200 * MILLISECOND)
#define OWNER_SLOTS 64

struct followed_programs {
	struct comm_settings asked;
	bool greeted;
	bool was_full;
	uint64_t next_search;
	size_t count;
	size_t next_reused;
	uint32_t checked[OWNER_SLOTS]; /* processes whose owner has been read in this pass */
	uint32_t pids[MOST_FOLLOWED];  /* when it is full, one that has exited makes room */
};

static bool wanted(const void *settings, const struct event_plan *plan)
{
	(void)plan;
	return comm_is_asked_for(settings);
}

static bool has_name(const struct comm_settings *asked, const char *name)
{
	return !asked->name || !strncmp(name, text_base_name(asked->name), KERNEL_COMM_LENGTH);
}

/* A process's folder belongs to its effective user. `if_gone` answers for one that has exited. */
static bool has_owner(const struct comm_settings *asked, uint32_t pid, bool if_gone)
{
	struct stat folder;

	if (!asked->by_owner)
		return true;
	if (fstatat(procfs(), proc_path((int)pid, "").text, &folder, 0) < 0)
		return if_gone;
	return folder.st_uid == asked->owner;
}

/* Spares the other processes the ptrace sampler's stops. */
static bool chooses(const void *asked, int pid, const char *name)
{
	return has_name(asked, name) && has_owner(asked, (uint32_t)pid, false);
}

/*
 * Without another target it watches the whole system, where that is allowed. Elsewhere the recorder
 * itself stands in as the target, which never ends, and programs are attached to as they are found.
 */
static int prepare(void *settings, struct event_plan *plan, struct error *err)
{
	const struct comm_settings *asked = settings;
	struct target *target = &plan->target;

	plan->chooses_processes |= wanted(settings, plan);
	/* An owner can be read only while the process lives. */
	plan->prompt_metadata |= asked->by_owner;
	if (!wanted(settings, plan))
		return 0;
	plan->tracer.chooses = chooses;
	plan->tracer.choice = asked;
	if (target->kind != TARGET_COMMAND)
		return 0;
	target->kind = TARGET_SYSTEM;
	if (!geteuid() || event_setting(&plan->opener, "paranoid") <= 0)
		return 0;
	if (asked->by_owner && asked->owner != geteuid())
		return fail(err, "-u: cannot record another user's processes\nrun as root");
	if (plan->ptrace)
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
	comm->asked = *(const struct comm_settings *)use->settings;
	return 0;
}

static uint32_t *find(struct followed_programs *comm, uint32_t pid)
{
	for (size_t i = comm->count; i-- > 0;) {
		if (comm->pids[i] == pid)
			return &comm->pids[i];
	}
	return NULL;
}

static bool follows(void *state, uint32_t pid)
{
	return find(state, pid);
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
		       "--comm and -u follow %d processes at most\nuse -a or -G", MOST_FOLLOWED);
	comm->was_full = true;
	return false;
}

static void leave(struct followed_programs *comm, uint32_t *known)
{
	*known = comm->pids[--comm->count];
}

/* A new process is followed if its parent is, whoever had its id before. */
static void see_fork(struct drain *drain, struct followed_programs *comm,
		     const struct task_record *task)
{
	uint32_t *known = find(comm, task->pid);
	bool inherits = find(comm, task->parent_pid) && has_owner(&comm->asked, task->pid, true);

	if (inherits && !known)
		follow(drain, comm, task->pid);
	if (!inherits && known && !task->existing)
		leave(comm, known);
}

/* Decides anew on a process. `name` is NULL if /proc has to tell. True if it has just joined. */
static bool review(struct drain *drain, struct followed_programs *comm, uint32_t pid,
		   const char *name)
{
	uint32_t *known = find(comm, pid);
	struct proc_task task;

	if (!has_owner(&comm->asked, pid, known)) {
		if (known)
			leave(comm, known);
		return false;
	}
	return !known && (name || proc_task_read((int)pid, &task)) &&
	       has_name(&comm->asked, name ? name : task.comm) && follow(drain, comm, pid);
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
	    name.pid == name.tid && review(drain, comm, name.pid, name.name) && !name.exec &&
	    record != &drain_buffer(drain)->header) {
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

/* The kernel has no record for a change of user, as when a server's worker gives up root. */
static void check_owner(struct drain *drain, struct followed_programs *comm, uint32_t pid)
{
	uint32_t *checked = &comm->checked[pid % OWNER_SLOTS];

	if (*checked != pid && review(drain, comm, pid, NULL))
		drain_describe_process(drain, (int)pid);
	*checked = pid;
}

static bool see_sample(void *state, struct drain *drain, uint32_t event, struct sample *sample)
{
	if (((struct followed_programs *)state)->asked.by_owner)
		check_owner(drain, state, sample->pid);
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
		    has_name(&comm->asked, task.comm) &&
		    has_owner(&comm->asked, (uint32_t)pid, false) && kill(pid, 0) == 0)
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
		notify(drain_plan(drain)->notifier, "waiting for a program %s%s",
		       comm->asked.name ? "named " : "of that user",
		       comm->asked.name ? comm->asked.name : "");
	comm->greeted = true;
	memset(comm->checked, 0, sizeof(comm->checked));
}

static int parse_owner(void *field, const char *text, struct error *err)
{
	struct comm_settings *asked = field;
	const struct passwd *user = getpwnam(text);
	uint64_t number = user ? user->pw_uid : 0;

	if (!user && (parse_number(text, &number, err) < 0 || number >= UINT32_MAX))
		return fail_usage(
			err, "there is no user '%s'\ngive a name from /etc/passwd, or a number",
			text);
	asked->by_owner = true;
	asked->owner = (uid_t)number;
	return 0;
}

const struct option_spec comm_options[] = {
	{ "comm", 0, "NAME", option_text, offsetof(struct comm_settings, name),
	  "wait for programs of this name, and follow them across restarts" },
	{ "uid", 'u', "USER", parse_owner, 0, "the processes of this user" },
	{ 0 },
};

PACKED_FEATURE(comm, .prepare = prepare, .wanted = wanted) = {
	.memory.state = sizeof(struct followed_programs),
	.start = start,
	.follows = follows,
	.see_record = see_record,
	.see_sample = see_sample,
	.after_drain = after_drain,
};

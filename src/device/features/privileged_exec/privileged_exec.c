#include "device/features/privileged_exec/privileged_exec.h"

#include "base/text.h"

#define SLOTS 64
#define MOST_NOTICES 3

/* Processes in the middle of an exec, by their ids. A collision evicts. */
struct execs {
	struct pending_exec {
		uint32_t pid;
		char name[16];
	} slots[SLOTS];
	unsigned notices;
};

static bool see_record(void *state, struct drain *drain, const struct perf_event_header *record)
{
	const struct event_plan *plan = drain_plan(drain);
	struct execs *execs = state;
	struct comm_record comm;
	uint32_t pid;

	if (record->type != PERF_RECORD_COMM && record->type != PERF_RECORD_EXIT &&
	    record->type != PERF_RECORD_MMAP2)
		return true;
	memcpy(&pid, record + 1, sizeof(pid)); /* each of them starts with it */

	struct pending_exec *exec = &execs->slots[pid % SLOTS];

	if (record->type == PERF_RECORD_COMM && comm_record_parse(record, &comm) && comm.exec &&
	    record != &drain_buffer(drain)->header) {
		exec->pid = pid;
		text_copy(exec->name, sizeof(exec->name), comm.name);
		return true;
	}
	if (!pid || exec->pid != pid)
		return true;
	exec->pid = 0;
	if (record->type != PERF_RECORD_EXIT || drain_lacks_task_records(drain))
		return true;
	/* Events that belong to CPUs go on, and so does the process. */
	if (plan->target.kind == TARGET_SYSTEM)
		return false;
	drain_count_loss(drain, LOSS_PRIVILEGED_EXEC, 1);
	if (execs->notices < MOST_NOTICES) {
		execs->notices++;
		notify(plan->notifier, EVENTS_TAKEN_AWAY, exec->name);
	}
	return true;
}

static bool wanted(const void *settings, const struct event_plan *plan)
{
	(void)settings;
	return !plan->ptrace;
}

const struct feature privileged_exec_feature = { .wanted = wanted,
						 .memory.state = sizeof(struct execs),
						 .see_record = see_record };

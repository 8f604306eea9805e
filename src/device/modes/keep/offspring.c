#include "device/modes/keep/offspring.h"

#include <fcntl.h>
#include <unistd.h>

#include "device/kernel/procfs.h"

/* A command has no FORK record, but its exec has a COMM. Both start with the process id. */
void offspring_see(struct offspring *offspring, const struct perf_event_header *record)
{
	struct cursor in = record_body(record);
	uint32_t pid = cursor_u32(&in);

	if (record->type != PERF_RECORD_FORK && record->type != PERF_RECORD_COMM)
		return;
	for (size_t i = offspring->count; i--;) {
		if (offspring->pids[i] == pid)
			return;
	}
	if (offspring->count < MAX_OFFSPRING)
		offspring->pids[offspring->count++] = pid;
	else
		offspring->overflowed = true;
}

void offspring_describe(struct offspring *offspring, struct drain *drain)
{
	bool search = offspring->overflowed || drain_plan(drain)->target.kind == TARGET_SYSTEM;
	size_t living = 0;

	offspring->overflowed = false;
	for (size_t i = 0; i < offspring->count; i++) {
		int pid = (int)offspring->pids[i];

		if (faccessat(procfs(), proc_path(pid, "").text, F_OK, 0) < 0)
			continue;
		offspring->pids[living++] = (uint32_t)pid;
		drain_describe_process(drain, pid);
		drain_take_records(drain);
	}
	offspring->count = living;
	if (search)
		drain_describe_tasks(drain);
}

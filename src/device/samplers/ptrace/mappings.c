/*
 * Follows a process's code in /proc/PID/maps. Code that has just been mapped cannot run without a
 * page fault, so the file is read again only after one.
 */
#include <sys/mman.h>

#include "base/map.h"
#include "device/samplers/ptrace/tracer.h"

/* mprotect() makes code without a fault. */
#define MOST_SAMPLES_UNREAD 64

/* Each change doubles the number of samples for which they count as unsettled, up to 4,096. */
#define LEAST_UNSETTLED 8
#define MOST_DOUBLINGS 9

/* In a longer time, a thread may have unmapped a library and mapped the one before again. */
#define LONGEST_DELAY (300 * MICROSECOND)

/*
 * A slot holds the hash of a mapping and of the last telling that had it. So a mapping is told
 * again if it was gone in between, since another may have covered it. Returns false if there is no
 * room.
 */
static bool tell(struct tracer *tracer, const struct traced_task *task, struct mmap_record *mapping,
		 uint32_t hash)
{
	struct traced_task *process = task->process;
	uint32_t *slot = &tracer->told_mappings[hash % TOLD_MAPPINGS];
	struct record_origin origin = send_origin(tracer, task);

	mapping->pid = origin.pid;
	mapping->tid = origin.tid;
	if (*slot != hash + process->telling - 1 &&
	    !send_patiently(tracer,
			    mmap_record_build(tracer->buffer, mapping, &tracer->layout, &origin)))
		return false;
	*slot = hash + process->telling;
	return true;
}

/* Returns a hash of all mappings of code, or 0 if they could not all be read and told. */
static uint32_t read_mappings(struct tracer *tracer, struct traced_task *task, uint64_t sp,
			      bool tells)
{
	struct line_reader reader;
	uint32_t sum = 0;
	bool told = true;

	if (!line_reader_open(&reader, procfs(), proc_path(task->tid, "maps").text))
		return 0;
	task->process->telling += tells;
	for (char *line; (line = line_reader_next(&reader));) {
		struct mmap_record mapping = { 0 };

		if (!proc_maps_parse(line, &mapping))
			continue;
		if (sp - mapping.start < mapping.size) {
			task->stack_start = mapping.start;
			task->stack_end = mapping.start + mapping.size;
		}
		if (!(mapping.protection & PROT_EXEC) ||
		    (task->process->is_rationed && !mapping.file.inode))
			continue;

		uint32_t hash = (uint32_t)hash_u64(
			hash_u64(mapping.start + mapping.file.inode +
				 (uint64_t)task->process->tid) +
			hash_u64(mapping.size + hash_bytes(mapping.path, strlen(mapping.path))) +
			mapping.offset);

		sum += hash;
		if (tells)
			told &= tell(tracer, task, &mapping, hash);
	}
	line_reader_close(&reader);
	return told ? sum : 0;
}

static void unsettle(struct traced_task *process)
{
	process->changes += process->changes < MOST_DOUBLINGS;
	process->unsettled = (uint16_t)(LEAST_UNSETTLED << process->changes);
}

bool mappings_update(struct tracer *tracer, struct traced_task *task, uint64_t sp)
{
	struct traced_task *process = task->process;
	struct proc_task status;

	if (!task_status_read(task, FILE_PROCESS_STAT, &status))
		return true;
	followed_see_status(tracer, process, &status);

	uint32_t faults =
		(uint32_t)(status.fields[STAT_MINOR_FAULTS] + status.fields[STAT_MAJOR_FAULTS]);

	process->unsettled -= process->unsettled > 0;
	if (process->mappings_hash && faults == process->faults && task_knows_stack(task, sp) &&
	    ++process->samples_unread < MOST_SAMPLES_UNREAD)
		return false;
	process->faults = faults;
	process->samples_unread = 0;
	if (process->mappings_hash) {
		if (read_mappings(tracer, task, sp, false) == process->mappings_hash)
			return false;
		unsettle(process);
	}
	/* More than the queue takes at once can only be told while the thread runs. */
	if (!(process->mappings_hash = read_mappings(tracer, task, sp, true)))
		process->unsettled = 0;
	return true;
}

bool mappings_confirm(struct tracer *tracer, struct traced_task *task, uint64_t sp, uint64_t time)
{
	bool had_stack = task_knows_stack(task, sp);
	bool is_late = !task->is_urgent && send_time(tracer) - time > LONGEST_DELAY;

	if (mappings_update(tracer, task, sp) || !had_stack)
		return false;
	if (!is_late || task->process->samples_unread)
		return true;
	unsettle(task->process);
	return false;
}

/*
 * A task's files in /proc. Opening one takes longer than reading it, so those of a busy thread stay
 * open.
 */
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/text.h"
#include "device/samplers/ptrace/tracer.h"

/* A descriptor is kept only if it fits in a byte, and leaves some free below the limit. */
#define MOST_KEPT 200
#define LEFT_FREE 6

static const char names[TASK_FILE_COUNT][11] = { [FILE_STAT] = "stat",
						 [FILE_SCHEDSTAT] = "schedstat",
						 [FILE_MEMORY] = "mem",
						 [FILE_PROCESS_STAT] = "../../stat" };

static bool may_keep(int fd)
{
	struct rlimit limit;

	return fd < MOST_KEPT && !prlimit(0, RLIMIT_NOFILE, NULL, &limit) &&
	       (unsigned)fd + LEFT_FREE < limit.rlim_cur;
}

static void close_one(uint8_t *kept)
{
	if (*kept)
		close(*kept - 1);
	*kept = 0;
}

void task_files_close(struct traced_task *task)
{
	for (size_t i = 0; i < TASK_FILE_COUNT; i++)
		close_one(&task->files[i]);
}

size_t task_file_read(struct traced_task *task, enum task_file file, void *out, size_t size,
		      uint64_t offset)
{
	uint8_t *kept = &task->files[file];
	ssize_t count = *kept ? pread(*kept - 1, out, size, (off_t)offset) : 0;
	char path[64];

	if (count > 0)
		return (size_t)count;
	close_one(kept);
	text_format(path, sizeof(path), "%d/task/%d/%s", task->process->tid, task->tid,
		    names[file]);

	int fd = openat(procfs(), path, O_RDONLY);

	count = pread(fd, out, size, (off_t)offset);
	if (task->looks && may_keep(fd))
		*kept = (uint8_t)(fd + 1);
	else
		close(fd);
	return count > 0 ? (size_t)count : 0;
}

bool task_status_read(struct traced_task *task, enum task_file file, struct proc_task *status)
{
	char text[PROC_STAT_SIZE];

	text[task_file_read(task, file, text, sizeof(text) - 1, 0)] = 0;
	return proc_task_parse(text, status);
}

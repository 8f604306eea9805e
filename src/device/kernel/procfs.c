#include "device/kernel/procfs.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "device/kernel/private_mount.h"

/* Like the current folder, which /proc this is belongs to the process. */
static atomic_int proc_fd = -1;

/* A process has one id in each PID namespace from that of this /proc down to its own. */
static bool shows_our_ids(int proc)
{
	struct line_reader status;
	const char *line;

	if (!line_reader_open(&status, proc, "self/status"))
		return errno != ENOENT;
	while ((line = line_reader_next(&status)) && !text_after(line, "NSpid:"))
		continue;
	line_reader_close(&status);
	return !line || strchr(line, '\t') == strrchr(line, '\t');
}

/* In the /proc of another PID namespace, our ids would be those of strangers. */
static int open_proc(void)
{
	int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (proc < 0 || shows_our_ids(proc))
		return proc;

	bool is_mounted =
		faccessat(proc, "1", F_OK, 0) == 0 || faccessat(proc, "version", F_OK, 0) == 0;

	close(proc);
	if (!is_mounted)
		return -1;
	proc = private_mount("proc");
	return proc < 0 ? PROCFS_FOREIGN : proc;
}

int procfs(void)
{
	if (proc_fd == -1)
		proc_fd = open_proc();
	return proc_fd;
}

void procfs_use(int fd)
{
	proc_fd = fd;
}

struct proc_path proc_path(int pid, const char *name)
{
	struct proc_path path;

	text_format(path.text, sizeof(path.text), "%d/%s", pid, name);
	return path;
}

bool proc_task_parse(const char *text, struct proc_task *task)
{
	enum {
		FLAG_IO_WORKER = 0x10,
		FLAG_FORKNOEXEC = 0x40,
		FLAG_KTHREAD = 0x200000
	};
	const char *open = strchr(text, '(');
	const char *next = strrchr(text, ')'); /* the name may hold anything */

	if (!open || !next || next < open || next[1] != ' ')
		return false;
	*task = (struct proc_task){ .state = next[2] };
	text_copy(task->comm, min_size((size_t)(next - open), sizeof(task->comm)), open + 1);
	for (int field = 3; (next = strchr(next + 1, ' ')) && field < STAT_FIELD_COUNT; field++)
		task->fields[field] = strtoull(next, NULL, 10);
	task->parent_pid = (int)task->fields[STAT_PARENT];
	task->thread_count = (int)task->fields[STAT_THREADS];
	task->only_forked = task->fields[STAT_FLAGS] & FLAG_FORKNOEXEC;
	task->is_kernels = task->fields[STAT_FLAGS] & (FLAG_KTHREAD | FLAG_IO_WORKER);
	task->is_thread = (int)task->fields[STAT_EXIT_SIGNAL] < 0;
	return true;
}

bool proc_task_read(int tid, struct proc_task *task)
{
	char path[64];
	char text[PROC_STAT_SIZE];

	/* TID/stat would add up the times of all threads of the process. */
	text_format(path, sizeof(path), "%d/task/%d/stat", tid, tid);
	return file_read_text(procfs(), path, text, sizeof(text)) && proc_task_parse(text, task);
}

int proc_open_memory(int tid)
{
	return openat(procfs(), proc_path(tid, "mem").text, O_RDONLY | O_CLOEXEC);
}

uint64_t process_cpu_time(int pid)
{
	/* The id that clock_getcpuclockid() gives, without its system call. */
	return clock_read((clockid_t)(~(unsigned)pid << 3 | 2));
}

uint64_t proc_number(int tid, const char *file, const char *key, int base)
{
	struct line_reader reader;
	uint64_t number = UINT64_MAX;

	if (!line_reader_open(&reader, procfs(), proc_path(tid, file).text))
		return number;
	for (const char *line; (line = line_reader_next(&reader));) {
		const char *found = strstr(line, key), *column = strrchr(line, '\t');

		if (found && (!column || found == line)) {
			number = strtoull(column ? column : found + strlen(key), NULL, base);
			break;
		}
	}
	line_reader_close(&reader);
	return number;
}

uint64_t proc_many_signals(int tid, const char *key, unsigned first)
{
	struct line_reader reader;
	uint64_t signals = UINT64_MAX;
	char digits[17];

	if (!line_reader_open(&reader, procfs(), proc_path(tid, "status").text))
		return signals;
	for (const char *line; (line = line_reader_next(&reader));) {
		size_t from_end = (first / 64 + 1) * (sizeof(digits) - 1);

		if (text_after(line, key) && strlen(line) > from_end) {
			text_copy(digits, sizeof(digits), line + strlen(line) - from_end);
			signals = strtoull(digits, NULL, 16);
		}
	}
	line_reader_close(&reader);
	return signals;
}

int proc_status_number(int tid, const char *key)
{
	return (int)proc_number(tid, "status", key, 10);
}

int proc_next_id(struct folder_reader *reader)
{
	for (const char *name; (name = folder_reader_next(reader));) {
		if (isdigit((unsigned char)name[0]))
			return (int)strtol(name, NULL, 10);
	}
	return 0;
}

/* Takes a number and the separator after it. */
static uint64_t take_number(char **text, int base)
{
	uint64_t value = strtoull(*text, text, base);

	*text += **text != '\0';
	return value;
}

/* The kernel writes a newline in a path as \012, and escapes nothing else. */
static void unescape_newlines(char *path)
{
	for (char *escape = path; (escape = strstr(escape, "\\012"));) {
		*escape++ = '\n';
		memmove(escape, escape + 3, strlen(escape + 3) + 1);
	}
}

bool proc_maps_parse(char *line, struct mmap_record *mapping)
{
	uint64_t start = take_number(&line, 16);
	uint64_t end = take_number(&line, 16);

	if (end <= start || strnlen(line, 5) < 5)
		return false;
	mapping->start = start;
	mapping->size = end - start;
	mapping->protection = (line[0] == 'r' ? PROT_READ : 0) | (line[1] == 'w' ? PROT_WRITE : 0) |
			      (line[2] == 'x' ? PROT_EXEC : 0);
	mapping->flags = line[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
	line += 5;
	mapping->offset = take_number(&line, 16);
	mapping->file.major = (uint32_t)take_number(&line, 16);
	mapping->file.minor = (uint32_t)take_number(&line, 16);
	mapping->file.inode = take_number(&line, 10);
	line += strspn(line, " ");
	unescape_newlines(line);
	mapping->path = *line ? line : "//anon";
	return true;
}

/* By hand, since strtoull() would take longer than the kernel does to print the file. */
bool kallsyms_parse(const char *line, struct kallsyms_entry *entry)
{
	uint64_t address = 0;

	for (; *line && *line != ' '; line++)
		address = address << 4 | (uint64_t)((*line & 15) + (*line > '9' ? 9 : 0));
	if (!line[0] || !line[1] || line[2] != ' ')
		return false;
	*entry = (struct kallsyms_entry){ address, line[1], line + 3 };
	return true;
}

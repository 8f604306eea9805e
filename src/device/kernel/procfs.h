/* What /proc says about tasks and the kernel. */
#ifndef DEVICE_KERNEL_PROCFS_H
#define DEVICE_KERNEL_PROCFS_H

#include <signal.h>

#include "base/file.h"
#include "format/task_records.h"

#define COMM_SIZE 64 /* kernel threads' names may be longer than TASK_COMM_LEN */

#define PROC_STAT_SIZE 768 /* holds the fields of /proc/TID/stat that are read */

#define PROCFS_FOREIGN (-2)

/*
 * A descriptor of a /proc that shows this process's PID namespace, for openat(). It lasts as long
 * as the process, also when /proc is unmounted or the root changes. If /proc is that of another
 * namespace, it is a private mount, or PROCFS_FOREIGN without the right to mount. -1 if there is
 * no /proc.
 */
int procfs(void);

/* Uses `fd` as /proc from now on, such as a mount that only this process has. */
void procfs_use(int fd);

struct proc_path {
	char text[64];
};

/* "PID/NAME", relative to procfs(). */
struct proc_path proc_path(int pid, const char *name);

/* Fields of /proc/TID/stat, numbered as in proc(5). */
enum stat_field {
	STAT_PARENT = 4,
	STAT_SESSION = 6,
	STAT_FLAGS = 9,
	STAT_MINOR_FAULTS = 10,
	STAT_MAJOR_FAULTS = 12,
	STAT_USER_TIME = 14, /* this, the next and the start count hundredths of a second */
	STAT_SYSTEM_TIME = 15,
	STAT_THREADS = 20,
	STAT_START_TIME = 22,
	STAT_CODE_END = 27,
	STAT_STACK_START = 28,
	STAT_BLOCKED = 32, /* this and the next two are masks of the first 31 signals */
	STAT_IGNORED = 33,
	STAT_CAUGHT = 34,
	STAT_EXIT_SIGNAL = 38,
	STAT_CPU = 39,
	STAT_REALTIME_PRIORITY = 40,
	STAT_POLICY = 41,
	STAT_FIELD_COUNT
};

/* Bits of STAT_FLAGS. */
#define FLAG_DUMPCORE 0x200 /* it is the thread that writes the core dump */
#define FLAG_SIGNALED 0x400 /* a signal is killing it */

struct proc_task {
	char comm[COMM_SIZE];
	char state;	  /* 'R', 'S', 'Z'... */
	bool only_forked; /* it has not executed a program since */
	bool is_thread;	  /* and not the main thread of its process */
	bool is_kernels;  /* it runs no user code */
	int parent_pid;
	int thread_count;
	uint64_t fields[STAT_FIELD_COUNT];
};

/* Reads /proc/TID/stat, which any thread has although /proc lists only processes. */
bool proc_task_read(int tid, struct proc_task *task);
bool proc_task_parse(const char *text, struct proc_task *task);

/* Whether it is a zombie, or is being reaped. */
static inline bool proc_task_has_ended(const struct proc_task *task)
{
	return task->state == 'Z' || task->state == 'X';
}

/* Opens /proc/TID/mem for reading, which takes the right to trace the thread. Or -1. */
int proc_open_memory(int tid);

/* Of any process, in nanoseconds. 0 if it has gone, or the kernel has no POSIX timers. */
uint64_t process_cpu_time(int pid);

/* The last number on the line of /proc/TID/status with this key, such as "Tgid:"; or -1. */
int proc_status_number(int tid, const char *key);

/* The same for any file of /proc/TID, or all ones. In a line without tabs, what follows `key`. */
uint64_t proc_number(int tid, const char *file, const char *key, int base);

#define SIGNAL_COUNT (_NSIG / 64 * 64) /* 128 on MIPS, and 64 elsewhere */

uint64_t proc_many_signals(int tid, const char *key, unsigned first);

/* Of a set in /proc/TID/status, such as "SigCgt:", the 64 signals from `first`: 1 or 65. */
static inline uint64_t proc_signals(int tid, const char *key, unsigned first)
{
	return SIGNAL_COUNT > 64 ? proc_many_signals(tid, key, first)
				 : proc_number(tid, "status", key, 16);
}

/* Lists processes, with "." as the folder, or a process's threads. Gives 0 at the end. */
int proc_next_id(struct folder_reader *reader);

/* Parses a line of /proc/PID/maps in place. Leaves pid and tid alone. */
bool proc_maps_parse(char *line, struct mmap_record *mapping);

struct kallsyms_entry {
	uint64_t address; /* 0 when the kernel hides it */
	char type;
	const char *name; /* "name", or "name\t[module]" */
};

bool kallsyms_parse(const char *line, struct kallsyms_entry *entry);

#endif

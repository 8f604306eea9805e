/* What /proc says about tasks and the kernel. */
#ifndef DEVICE_KERNEL_PROCFS_H
#define DEVICE_KERNEL_PROCFS_H

#include "base/file.h"
#include "format/task_records.h"

#define COMM_SIZE 64 /* kernel threads' names may be longer than TASK_COMM_LEN */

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

struct proc_task {
	char comm[COMM_SIZE];
	char state;	  /* 'R', 'S', 'Z'... */
	bool only_forked; /* it has not executed a program since */
	int parent_pid;
	int thread_count;
};

/* Reads /proc/TID/stat, which any thread has although /proc lists only processes. */
bool proc_task_read(int tid, struct proc_task *task);
bool proc_task_parse(const char *text, struct proc_task *task);

/* The last number on the line of /proc/TID/status with this key, such as "Tgid:"; or -1. */
int proc_status_number(int tid, const char *key);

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

/*
 * The kernel's records of tasks and mappings. A parser returns false for a malformed record; its
 * strings lead into the record. A builder returns NULL if the record would be too large.
 */
#ifndef FORMAT_TASK_RECORDS_H
#define FORMAT_TASK_RECORDS_H

#include "format/sample.h"

#define BUILD_ID_MAX_SIZE 32
#define LEAST_HUGE_PAGE (2 * MIB)
#define KERNEL_PID UINT32_MAX /* owns the kernel's mappings */

struct build_id {
	uint8_t size; /* 0 when there is none */
	uint8_t bytes[BUILD_ID_MAX_SIZE];
};

bool build_id_equal(const struct build_id *a, const struct build_id *b);

struct build_id_text {
	char text[2 * BUILD_ID_MAX_SIZE + 1];
};

struct build_id_text build_id_text(const struct build_id *id);

/* Which file was mapped. It tells apart files that had one path at different times. */
struct file_identity {
	uint32_t major;
	uint32_t minor;
	uint64_t inode;
	uint64_t generation; /* differs when an inode's number is used again; /proc gives 0 */
};

/* PERF_RECORD_MMAP or PERF_RECORD_MMAP2. */
struct mmap_record {
	uint32_t pid;
	uint32_t tid;
	uint64_t start;
	uint64_t size;
	uint64_t offset;
	struct file_identity file; /* the kernel gives this or the build id, never both */
	struct build_id build_id;
	uint32_t protection; /* PROT_ */
	uint32_t flags;	     /* MAP_ */
	bool kernel;
	const char *path;
};

bool mmap_record_parse(const struct perf_event_header *record, struct mmap_record *mmap);
const struct perf_event_header *mmap_record_build(struct record_buffer *buffer,
						  const struct mmap_record *mmap,
						  const struct sample_layout *layout,
						  const struct record_origin *origin);

/* PERF_RECORD_COMM. */
struct comm_record {
	uint32_t pid;
	uint32_t tid;
	bool exec;
	const char *name;
};

bool comm_record_parse(const struct perf_event_header *record, struct comm_record *comm);
const struct perf_event_header *comm_record_build(struct record_buffer *buffer,
						  const struct comm_record *comm,
						  const struct sample_layout *layout,
						  const struct record_origin *origin);

/* PERF_RECORD_FORK or PERF_RECORD_EXIT. */
struct task_record {
	uint32_t pid;
	uint32_t parent_pid;
	uint32_t tid;
	uint32_t parent_tid;
	uint64_t time;
	/* A FORK for a task that was there already: its mappings follow and are not inherited. */
	bool existing;
};

bool task_record_parse(const struct perf_event_header *record, struct task_record *task);
const struct perf_event_header *task_record_build(struct record_buffer *buffer, uint32_t type,
						  const struct task_record *task,
						  const struct sample_layout *layout,
						  const struct record_origin *origin);

#endif

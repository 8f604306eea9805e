/*
 * A boot as the chart, the report and the Perfetto export all show it: who ran and waited when,
 * what the disks did, and what the kernel did before init.
 */
#ifndef HOST_OUTPUT_BOOT_TIMELINE_H
#define HOST_OUTPUT_BOOT_TIMELINE_H

#include "base/string_pool.h"
#include "host/output/boot/gaps.h"
#include "host/output/boot/kernel_steps.h"
#include "host/output/common/call_tree.h"
#include "host/output/common/output.h"

#define TIMELINE_NEEDS (NEEDS_FIELDS | NEEDS_STACKS | NEEDS_SYMBOLS | NEEDS_INLINES)

enum activity {
	ACTIVITY_CPU,
	ACTIVITY_IO,	/* uninterruptible sleep */
	ACTIVITY_TIMER, /* a sleep of its own choosing */
	ACTIVITY_CHILD, /* waiting for a child to end */
	ACTIVITY_PIPE,
	ACTIVITY_EVENT,	  /* any other sleep, such as a daemon's in poll() */
	ACTIVITY_UNKNOWN, /* a sleep that has no kernel stack to tell by */
	ACTIVITY_SAMPLED, /* on the CPU as samples tell: timeline_complete() replaces it */
	ACTIVITY_COUNT
};

struct span {
	uint64_t start;
	uint64_t end;
	enum activity activity;
};

struct program {
	uint64_t time; /* of its exec */
	const char *name;
};

struct boot_process {
	VECTOR(struct program) programs;
	VECTOR(struct span) spans; /* of all its threads, by their ends */

	/* From timeline_complete(). */
	const struct thread *thread;
	uint64_t start;
	uint64_t end;
	bool ended;
	bool shown;
	bool is_sampled;  /* its spans come from samples, and so may reach into its sleeps */
	const char *name; /* each program that it ran, in turn */
	uint64_t totals[ACTIVITY_COUNT];
	uint64_t unsampled; /* the part of its life that lies in gaps */
	struct boot_process *parent;
	struct boot_process *first_child; /* of those that are shown, by their starts */
	struct boot_process *next_sibling;
};

struct transfer {
	uint64_t time;
	uint64_t bytes;
};

/* Start with { .context = ... }. */
struct timeline {
	const struct output_context *context;
	VECTOR(struct boot_process) processes; /* by the id of the main thread */
	struct kernel_steps kernel;
	struct gaps gaps;
	VECTOR(struct transfer) transfers;
	struct string_pool names;
	uint64_t from;
	uint64_t to;
	uint64_t lost;

	/* From timeline_complete(). */
	uint64_t init_time;    /* when the kernel handed over; 0 if this is no boot */
	uint64_t recorder_cpu; /* as the recorder tells it */
	bool knows_waits;      /* from switches or sampled sleeps */
	bool is_polled;	       /* by the ptrace sampler, which sees starts and ends a little late */
	/* Every switch outside the gaps is there, so a process that did not run then was asleep. */
	bool has_all_switches;
	unsigned cpus;
	size_t shown_count;
	struct boot_process *first_root;

	/* Paths are a process's id, an activity, and then functions. */
	struct call_tree stacks;
	VECTOR(uint64_t) stack_times;	     /* by node, with all beneath it */
	VECTOR(const struct frame *) frames; /* by function id: one of its frames */

	/* The scheduler's state. */
	VECTOR(struct cpu_state) cpu_states;
	VECTOR(struct thread_schedule) thread_states; /* by id */
	struct map threads_by_tid;
};

/* Returns whether the item is about a module's initcall: see kernel_steps.h. */
bool timeline_add(struct timeline *timeline, const struct resolved *resolved);

/* After the last of the input. */
void timeline_complete(struct timeline *timeline);
void timeline_free(struct timeline *timeline);

/* The next process in a depth-first walk of the family tree. It keeps `*depth` up to date. */
struct boot_process *timeline_next(const struct boot_process *process, unsigned *depth);

/* The length of a span, less any part of a sleep that lies in gaps: the thread may have run then.
 */
uint64_t timeline_known_time(const struct timeline *timeline, struct span span);

/* The program that a process was running at this time. */
const char *boot_process_name_at(const struct boot_process *process, uint64_t time);

/* The load in one of the equal parts into which the time from `from` to `to` is cut. */
struct load {
	double cpu;	/* how many CPUs were busy */
	double io_wait; /* how many threads were in an uninterruptible sleep */
	double asleep;	/* the same for other sleeps, only where it is polled */
	double disk;	/* bytes a second */
};

/* Adds one process's share to `loads`. */
void timeline_add_load(const struct timeline *timeline, const struct boot_process *process,
		       struct load *loads, size_t count);

/*
 * The whole machine's load in each part, on the heap, with a zeroed part after the last. I/O wait
 * counts only as far as a CPU was idle for it.
 */
struct load *timeline_load(const struct timeline *timeline, size_t count);

#endif

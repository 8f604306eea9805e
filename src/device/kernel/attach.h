/*
 * Reaches every thread of processes that are running, and that may be making more threads.
 *
 * A thread that has its events passes them on to the threads that it makes, and one that has none
 * yet does not. So the threads are listed again and again, until a pass finds no work. The kernel
 * does not tell whether a new thread has inherited events: dealing with that is the caller's part.
 */
#ifndef DEVICE_KERNEL_ATTACH_H
#define DEVICE_KERNEL_ATTACH_H

#include "device/kernel/target.h"

enum attach_result {
	ATTACH_FAILED = -1,
	ATTACH_NEEDLESS, /* the thread has events already, and so have any that it made */
	ATTACH_DONE,	 /* also for a thread that has gone: it may have left another behind */
};

struct attacher {
	/* Opens one thread's events. From pass 1 on, the thread may have inherited some. */
	enum attach_result (*open)(struct attacher *attacher, int tid, unsigned pass,
				   struct error *err);
	bool whole_processes;  /* of a target of threads, also the other threads of each process */
	bool adds_descendants; /* to the target, between passes */
	uint64_t *threads;     /* the caller's room for the threads that were found */
	size_t capacity;
	size_t count; /* start with 0; threads that a later call finds here are not opened again */
};

/* How many threads attach_threads() would find now. */
size_t attach_count_threads(const struct attacher *attacher, const struct target *target);

/*
 * Returns 0 when every thread has its events, and -1 after a failure. Otherwise threads came
 * faster than they were opened, until the passes or the room ran out: it returns how many passes
 * it made. A target that is no running process takes one pass, with -1 for the whole system.
 */
int attach_threads(struct attacher *attacher, struct target *target, unsigned most_passes,
		   struct error *err);

#endif

/* What is left to do of a call that returned a short count, as further calls. */
#ifndef DEVICE_SAMPLERS_PTRACE_REMAINDER_H
#define DEVICE_SAMPLERS_PTRACE_REMAINDER_H

#include "device/samplers/ptrace/call.h"

struct call_progress {
	uint32_t total;	  /* the count so far */
	uint32_t passed;  /* the part of it that lies in a vector before `element` */
	uint16_t element; /* of that vector */
};

/*
 * Turns `call` into the next piece of it, and gives the count that the piece should return. 0 if
 * nothing is left, or if the arguments show that the call may be short by nature.
 */
uint32_t remainder_next(struct thread_call *call, enum call_kind kind,
			struct call_progress *progress, const struct thread_registers *registers);

/* Whether only a signal makes this piece's call return short, judging by its descriptor. */
bool remainder_is_due(const struct thread_call *piece, enum call_kind kind,
		      const struct thread_registers *registers);

/* Whether the link /proc/TID/fd/FD holds `text`. */
bool descriptor_is(int tid, unsigned long fd, const char *text);

#endif

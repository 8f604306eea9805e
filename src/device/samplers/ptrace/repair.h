/*
 * Undoes what a tracer's stop does to a system call, so that the program does not notice.
 *
 * To a call, a stop looks like a signal, and so does an ignored signal while the thread is traced.
 * The kernel restarts most calls by itself. The others fail with EINTR, and are started again here,
 * or return a short count, and are followed through further calls that do the rest.
 */
#ifndef DEVICE_SAMPLERS_PTRACE_REPAIR_H
#define DEVICE_SAMPLERS_PTRACE_REPAIR_H

#include <signal.h>

#include "device/samplers/ptrace/remainder.h"

/* The signal of a stop at a call's entry or exit, with PTRACE_O_TRACESYSGOOD. */
#define CALL_STOP (SIGTRAP | 0x80)

/* One for each thread. It starts as zeros. */
struct call_repair {
	uint8_t phase;
	uint8_t kind;
	uint8_t doubts; /* grows when a piece is cut and no stop shows why */
	bool giving_up;
	uint32_t expected; /* of the piece */
	struct call_progress progress;
	struct thread_call call; /* as the program made it */
	/* What lets a timeout end while ignored signals keep coming. */
	union {
		uint32_t deadline; /* for CALL_EPOLL, by repair_clock() */
		uint64_t held;	   /* else the signals that are blocked during the call */
	};
};

enum stop_place {
	STOP_IN_PROGRAM, /* in the program's own code, or in a page fault */
	STOP_AFTER_CALL, /* at the end of a system call that did its work */
	STOP_IN_WAIT,	 /* in a call that slept or was about to: no CPU time belongs here */
	/* Resume with PTRACE_SYSCALL, stay attached, and do not interrupt. */
	STOP_CALL_GOES_ON,
	STOP_MUST_DETACH, /* see privilege.h */
};

/* In milliseconds, which wrap. */
uint32_t repair_clock(void);

/*
 * Call this at every stop of a thread, with waitpid()'s status and the registers just read. The
 * thread must have PTRACE_O_TRACESYSGOOD and PTRACE_O_TRACEEXEC. `asleep_since` is a time from
 * which it is known to have slept until this stop, or 0. The caller passes the signal of a signal
 * stop on, whatever this gives.
 */
enum stop_place call_repair_at_stop(struct call_repair *repair, int status,
				    struct thread_registers *registers, uint32_t asleep_since);

/* Whether the program would see a short count or EALREADY if the call that goes on were left. */
static inline bool call_repair_must_finish(const struct call_repair *repair)
{
	return repair->progress.total || repair->kind == CALL_CONNECT;
}

/* Makes a call that goes on end with its count so far. The caller then interrupts the thread. */
static inline void call_repair_give_up(struct call_repair *repair)
{
	repair->giving_up = true;
}

/* For a thread that has gone in the middle of a repair, and whose id another may take. */
static inline void call_repair_forget(struct call_repair *repair)
{
	repair->phase = 0;
}

#endif

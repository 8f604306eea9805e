/* Undoes what a tracer's stop does to a system call, so that the program does not notice. */
#ifndef DEVICE_SAMPLERS_PTRACE_REPAIR_H
#define DEVICE_SAMPLERS_PTRACE_REPAIR_H

#include "device/samplers/ptrace/registers.h"

/* One for each thread. It starts as zeros. */
struct call_repair {
	bool giving_up;
};

enum stop_place {
	STOP_IN_PROGRAM, /* in the program's own code, or in a page fault */
	STOP_AFTER_CALL, /* at the end of a system call that did its work */
	STOP_IN_WAIT,	 /* in a call that slept or was about to: no CPU time belongs here */
	/* Resume with PTRACE_SYSCALL, stay attached, and do not interrupt. */
	STOP_CALL_GOES_ON,
};

/*
 * Call this at every stop of a thread, with waitpid()'s status and the registers just read. The
 * thread must have PTRACE_O_TRACESYSGOOD. Unless this gives STOP_CALL_GOES_ON, `registers` are
 * then fit for a sample. The caller passes the signal of a signal stop on, whatever this gives.
 */
enum stop_place call_repair_at_stop(struct call_repair *repair, int tid, int status,
				    struct thread_registers *registers);

/* Makes a call that goes on end with its count so far. The caller then interrupts the thread. */
static inline void call_repair_give_up(struct call_repair *repair)
{
	repair->giving_up = true;
}

#endif

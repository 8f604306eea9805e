/* With ptrace: the faults that threads have handled, in case a handler ends the process. */
#ifndef DEVICE_MODES_KEEP_TRACER_FAULTS_H
#define DEVICE_MODES_KEEP_TRACER_FAULTS_H

#include "device/modes/keep/crash.h"
#include "device/samplers/ptrace/registers.h"

#define TRACED_FAULTS 8

struct traced_fault {
	struct thread_registers registers; /* at the fault; `tid` is 0 for a free entry */
	struct crash_cause cause;
	int pid;
	uint64_t time; /* by clock_now() */
};

/* All zeros is an empty table. When it is full, the oldest entry makes way. */
struct traced_faults {
	struct traced_fault items[TRACED_FAULTS];
};

/* The thread has stopped for a signal that has a handler. */
void traced_faults_add(struct traced_faults *faults, const struct traced_task *task,
		       const struct crash_cause *cause);

/*
 * The fault whose handler has sent the signal for which `task` has stopped; with the signal 0, the
 * one in whose handler it exits; with SI_KERNEL, one whose handler could not start. Or NULL.
 */
struct traced_fault *traced_faults_find(struct traced_faults *faults,
					const struct traced_task *task,
					const struct crash_cause *cause);

#endif

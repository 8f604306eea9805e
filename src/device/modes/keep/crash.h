/* What is the same about a crash with either sampler: its signals, its stack and its trigger. */
#ifndef DEVICE_MODES_KEEP_CRASH_H
#define DEVICE_MODES_KEEP_CRASH_H

#include "device/recorder/drain.h"

#define CRASH_EVENT "signal:signal_deliver"

/* A tracepoint's filter: from SIGILL to SIGFPE, or SIGSEGV, SIGBUS or SIGSYS. The last two vary. */
#define CRASH_SIGNALS_WITH(bus, sys) "(sig>=4&&sig<=8||sig==11||sig==" #bus "||sig==" #sys ")"
#define CRASH_SIGNALS_OF(bus, sys) CRASH_SIGNALS_WITH(bus, sys)
#define CRASH_SIGNALS_FILTER CRASH_SIGNALS_OF(SIGBUS, SIGSYS)

/* With the rest of a sample, eight fit a ring of the default size. */
#define CRASH_DUMP_SIZE (62 * KIB)

/* Why a process has died. */
struct crash_cause {
	int32_t signal; /* as this machine numbers it */
	int32_t code;	/* si_code; above 0 if the kernel has sent the signal */
	uint32_t flags; /* TRIGGER_HAS_ADDRESS and TRIGGER_HANDLED */
	uint64_t address;
	uint64_t handler_time; /* from the fault until its handler has ended the process */
};

/*
 * After a stack overflow, the stack pointer is below the stack. This reads `size` bytes from it on,
 * with zeros up to the first page that is there. Returns how many it has, or 0.
 */
size_t crash_read_stack(int tid, uint64_t sp, uint8_t *out, size_t size);

/* Stores the crash's sample as one of `event`, and then fires the trigger. */
void crash_fire(struct drain *drain, uint32_t event, const struct sample *sample,
		const struct crash_cause *cause);

#endif

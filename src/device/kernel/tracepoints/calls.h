/* The entries and exits of chosen system calls, in 64-bit and 32-bit processes alike. */
#ifndef DEVICE_KERNEL_TRACEPOINTS_CALLS_H
#define DEVICE_KERNEL_TRACEPOINTS_CALLS_H

#include "device/kernel/tracepoints/traced.h"

#define CALL_NUMBERS 512

/* Gives flags of the caller's own, or 0 for a call that it has no use for. */
typedef unsigned call_chooser(const struct recorder *recorder, const char *name);

/* Adds the two events, as the last of the list. The kernel passes every call if `all` is set. */
int calls_add_events(struct recorder *recorder, uint32_t role, call_chooser *choose, bool all,
		     struct error *err);

struct calls {
	const struct event_spec *entry; /* the exit's is the next in the list */
	struct raw_field id;
	/* By whether the process is the partner's, and number. The last is for all higher ones. */
	uint8_t flags[2][CALL_NUMBERS + 1];
};

void calls_start(struct calls *calls, const struct recorder *recorder, uint32_t role,
		 call_chooser *choose);
void calls_release(struct recorder *recorder, uint32_t role);

struct call {
	const struct arch *arch;
	uint32_t number;
	bool exit;
	uint8_t *flags;
	uint64_t words[2]; /* its first arguments, or its result */
};

/* False for a sample of another event. */
bool calls_read(struct calls *calls, const struct recorder *recorder, uint32_t event,
		const struct sample *sample, struct call *call);

#endif

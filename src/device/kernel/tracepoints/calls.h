/* The entries and exits of chosen system calls, in 64-bit and 32-bit processes alike. */
#ifndef DEVICE_KERNEL_TRACEPOINTS_CALLS_H
#define DEVICE_KERNEL_TRACEPOINTS_CALLS_H

#include "arch/arch.h"
#include "device/kernel/tracepoints/traced.h"

#define CALL_NUMBERS 512

/* Which calls a feature wants. */
struct call_choice {
	uint32_t role; /* of the two events; it tells them from those of another feature */
	/* Gives flags of the feature's own, or 0 for a call that it has no use for. */
	unsigned (*choose)(const char *patterns, const char *name);
	const char *patterns; /* "" makes the kernel pass every call */
};

/* Adds the events of entries and of exits, as the last two of the list. */
int calls_add_events(struct event_list *list, const struct arch *arch,
		     const struct call_choice *choice, struct error *err);

/* What reading the samples of those events takes. */
struct chosen_calls {
	const struct arch *arch;
	const struct event_spec *entry; /* or NULL; the exit's is the next in the list */
	struct tracefs_field id;
	/* By whether the process is the partner's, and number from the first. The last is for all
	 * others. */
	uint8_t flags[2][CALL_NUMBERS + 1];
};

/* Calling it again sets the flags back to what choose() gives. */
void calls_start(struct chosen_calls *calls, const struct event_list *list, const struct arch *arch,
		 const struct call_choice *choice);

/* Frees what calls_add_events() took. */
void calls_release(const struct event_list *list, uint32_t role);

/* One sample of an entry or an exit. */
struct call_sample {
	const struct arch *arch; /* of the process */
	uint32_t number;
	bool exit;
	uint8_t *flags;	   /* of this number; the feature may add to them */
	uint64_t words[2]; /* the call's first arguments, or its result */
};

/* False for a sample of another event. */
bool calls_read(struct chosen_calls *calls, uint32_t event, const struct sample *sample,
		struct call_sample *call);

#endif

/* The frame records that the kernel follows for a call chain, and which functions have one. */
#ifndef HOST_UNWIND_WALK_KERNEL_RECORDS_H
#define HOST_UNWIND_WALK_KERNEL_RECORDS_H

#include "host/unwind/walk/step.h"

/* Offsets are in bytes from where the frame pointer points. */
struct kernel_record {
	int64_t previous;
	int64_t return_address;
	bool floats;	       /* tables need not say that the frame pointer is in use */
	bool starts_with_link; /* a chain has the link register in place of the first return address
				*/
};

struct kernel_record kernel_record_of(const struct unwind_target *target);

/* Where a frame's rule and registers put its return address. False if that is not in memory. */
bool return_address_slot(const struct unwind_target *target, const struct position *position,
			 uint64_t *slot);

/*
 * Whether the frame pointer leads to this frame's own record, judged without registers. For an
 * interrupted function that takes proof. One that has made a call is believed to have a record
 * unless its rule shows that it has none.
 */
bool has_own_record(const struct stack_walk *walk, const struct kernel_record *record,
		    const struct position *position);

#endif

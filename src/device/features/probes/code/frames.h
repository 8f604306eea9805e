/* Where functions lie and whether they have a frame, by the tables that stripping leaves. */
#ifndef DEVICE_FEATURES_PROBES_CODE_FRAMES_H
#define DEVICE_FEATURES_PROBES_CODE_FRAMES_H

#include "device/features/probes/code/image.h"

/* An FDE of .eh_frame. All zeros is none. */
struct frame_entry {
	struct code_extent code;
	unsigned long next; /* the start of the code of the entry that follows it in the table */
	unsigned step;	    /* the unit of its distances in the code */
	struct cursor rules;
};

bool frames_find(const struct code_image *image, unsigned long address, struct frame_entry *entry);

/* The same from Go's table, which has no rules. */
bool frames_find_in_go(const struct code_image *image, unsigned long address,
		       struct code_extent *code);

/* The stack pointer of a function's caller, as a register with a DWARF number plus an offset. */
struct frame_base {
	unsigned base; /* ARCH_NO_REGISTER if it takes an expression */
	int32_t offset;
};

enum frame_state_kind {
	FRAME_UNKNOWN,
	FRAME_NONE, /* the stack is as it was at the function's entry */
	FRAME_MADE,
};

/* How the stack is before the instruction at `address`. */
enum frame_state_kind frames_state(const struct code_image *image, const struct frame_entry *entry,
				   unsigned long address, struct frame_base *base);

#endif

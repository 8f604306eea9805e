/* Decides which of the pieces that a sweep found are the starts of functions. */
#ifndef HOST_MODULE_BOUNDS_START_CHOICE_H
#define HOST_MODULE_BOUNDS_START_CHOICE_H

#include "host/module/bounds/code_sweep.h"

struct found_start {
	uint64_t address;
	bool is_sure; /* it is marked or called, or has a prologue; not merely out of others' reach
		       */
};

struct found_starts {
	VECTOR(struct found_start) list; /* sorted */
};

/* Adds those from the address `from` up to `to`. */
void start_choice_make(struct code_sweep *sweep, uint64_t from, uint64_t to,
		       struct found_starts *starts);

#endif

/* Where to put probes so that each return of a function, and nothing else, is a hit. */
#ifndef DEVICE_FEATURES_PROBES_CODE_RETURNS_H
#define DEVICE_FEATURES_PROBES_CODE_RETURNS_H

#include "device/features/probes/code/boundary.h"
#include "device/features/probes/code/hijack.h"

struct function_exit {
	unsigned long address;
	/*
	 * No instruction of the function's own returns on this path, so the probe is a uretprobe.
	 * It is at a tail call, where the stack is as at an entry, or else at the entry itself.
	 */
	bool hijacks;
	/* Otherwise: how far above the stack pointer the return address is, or -1 for a register.
	 */
	int offset;
};

struct exit_list {
	VECTOR(struct function_exit) exits;
};

/*
 * Adds the exits of the function whose body has been read; one that never returns has none. Fails
 * if that could harm the program or miscount. Free the body's steps after it.
 */
int returns_find(struct hijack_scene *scene, struct code_body *body, struct exit_list *list,
		 struct error *err);

#endif

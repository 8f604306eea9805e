/* Whether a breakpoint at an address leaves the program as it is, and is ever reported. */
#ifndef DEVICE_FEATURES_PROBES_CODE_BOUNDARY_H
#define DEVICE_FEATURES_PROBES_CODE_BOUNDARY_H

#include "device/features/probes/code/body.h"

struct probed_point {
	unsigned long address;
	unsigned long function; /* the start of its function, if a symbol has told that; or 0 */
	unsigned long size;	/* of that function, if the symbol has told that too; or 0 */
	const char *label;	/* for messages */
};

/* Reads the function that holds the point. Free the body's steps whatever happens. */
int boundary_read_function(const struct code_image *image, const struct probed_point *point,
			   struct code_body *body, struct error *err);

/* Whether the running kernel's uprobes can take the place of this instruction. */
bool boundary_can_step(const struct code_step *step);

/* Fails unless the point starts such an instruction of the body. */
int boundary_check(const struct code_body *body, const struct probed_point *point,
		   struct error *err);

#endif

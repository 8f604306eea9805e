/*
 * Knows a function without a name again in another build, by its shape: its instructions, but for
 * the addresses in them. A shape that two functions of a module have tells nothing.
 */
#ifndef HOST_MODULE_BOUNDS_FUNCTION_SHAPES_H
#define HOST_MODULE_BOUNDS_FUNCTION_SHAPES_H

#include "host/module/bounds/function_bounds.h"

struct function_shapes;

/* Both must outlive the result. */
struct function_shapes *function_shapes_open(struct elf_image *image,
					     struct function_bounds *bounds);
void function_shapes_close(struct function_shapes *shapes);

/* Finds the only function of `other` with the shape that only the one at `start` has here. */
bool function_shapes_match(struct function_shapes *shapes, uint64_t start,
			   struct function_shapes *other, uint64_t *other_start);

#endif

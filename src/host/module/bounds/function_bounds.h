/* Where a module's functions start, for code that its symbols do not describe. */
#ifndef HOST_MODULE_BOUNDS_FUNCTION_BOUNDS_H
#define HOST_MODULE_BOUNDS_FUNCTION_BOUNDS_H

#include "host/module/names/symbol_table.h"

struct function_bounds;

/* All three must outlive the result. `debug` may have a .debug_frame, or be NULL. */
struct function_bounds *function_bounds_open(struct elf_image *image, struct elf_image *debug,
					     const struct symbol_table *symbols);
void function_bounds_close(struct function_bounds *bounds);

/* Addresses are as linked. False where nothing tells. */
bool function_bounds_start(struct function_bounds *bounds, uint64_t address, uint64_t *start);

#endif

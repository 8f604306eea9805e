/*
 * Where a module's functions start and end, for code that its symbols do not describe. An unwind
 * table's entry says so exactly. Where there is none, the code around the address is read, a block
 * at a time. An answer never depends on what was asked before.
 */
#ifndef HOST_MODULE_BOUNDS_FUNCTION_BOUNDS_H
#define HOST_MODULE_BOUNDS_FUNCTION_BOUNDS_H

#include "host/module/names/symbol_table.h"

#define LONGEST_FUNCTION MIB /* that is found by its code */

struct function_bounds;

/* All three must outlive the result. `debug` may have a .debug_frame, or be NULL. */
struct function_bounds *function_bounds_open(struct elf_image *image, struct elf_image *debug,
					     const struct symbol_table *symbols);
void function_bounds_close(struct function_bounds *bounds);

/* Finds the start of the function that holds a link-time address. False where nothing tells. */
bool function_bounds_start(struct function_bounds *bounds, uint64_t address, uint64_t *start);

/*
 * Whether the function that holds `from` reaches as far as `to`. With `trusting`, it takes a table,
 * a call or a prologue to show that another has started.
 */
bool function_bounds_reaches(struct function_bounds *bounds, uint64_t from, uint64_t to,
			     bool trusting);

struct function_range {
	uint64_t start;
	uint64_t end;
};

struct function_ranges {
	VECTOR(struct function_range) list;
};

/* The size of the function that starts at an address, if a table gives it; or else 0. */
uint64_t function_bounds_tabled_size(struct function_bounds *bounds, uint64_t start);

/* Adds all the functions whose size a table gives, or else all the others, which reads all code. */
void function_bounds_list(struct function_bounds *bounds, bool tabled,
			  struct function_ranges *ranges);

/* Whether any answer so far needed the module's instructions. */
bool function_bounds_used_code(const struct function_bounds *bounds);

#endif

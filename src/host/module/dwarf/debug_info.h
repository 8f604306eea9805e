/* A module's DWARF, opened with libdw, and indexed only as far as addresses are asked for. */
#ifndef HOST_MODULE_DWARF_DEBUG_INFO_H
#define HOST_MODULE_DWARF_DEBUG_INFO_H

#include "host/module/dwarf/dwarf_file.h"
#include "host/module/dwarf/range_index.h"

/* A function with code, or one inlined instance within it. */
struct scope {
	Dwarf_Die die;
	uint32_t parent; /* an index among its function's scopes, of which the function is 0 */
};

struct debug_function {
	Dwarf_Die die;
	VECTOR(struct scope) scopes; /* parents first; empty until it is needed */
	struct range_index inlined;
};

enum unit_depth {
	UNIT_UNREAD,
	UNIT_READ_OUTER,
	UNIT_READ_ALL
};

struct debug_unit {
	Dwarf_Die die;	/* has the line table; with split DWARF it is the skeleton */
	Dwarf_Die root; /* has the functions, once they are read */
	enum unit_depth depth;
	bool in_table; /* .debug_aranges gives its addresses */
	VECTOR(struct debug_function) functions;
	struct range_index by_address;
};

struct debug_info;

/*
 * Opens the DWARF in `image`, which must outlive the result, and readies it for `use`. `code` is
 * the module's own file, or NULL. Returns NULL if libdw refuses; dwarf_errmsg() then says why.
 */
struct debug_info *debug_info_open(struct elf_image *image, struct elf_image *code,
				   struct finder *finder, uint64_t shift, enum dwarf_use use);
void debug_info_destroy(struct debug_info *info);

/* Inflates the sections that a wider use needs. */
void debug_info_prepare(struct debug_info *info, enum dwarf_use use);

Dwarf *debug_info_dwarf(const struct debug_info *info);

/* Addresses here are DWARF's own: a link-time address plus this. */
uint64_t debug_info_shift(const struct debug_info *info);

/* NULL where nothing covers the address. */
struct debug_unit *debug_info_unit_at(struct debug_info *info, uint64_t address);

/* With its scopes read. It lasts until the next call for this unit. */
struct debug_function *debug_info_function_at(struct debug_info *info, struct debug_unit *unit,
					      uint64_t address);

/* The index of the innermost scope that holds an address of the function's. */
uint32_t debug_function_scope_at(const struct debug_function *function, uint64_t address);

#endif

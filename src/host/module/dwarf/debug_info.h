/* A module's DWARF, opened with libdw, and indexed only as far as addresses are asked for. */
#ifndef HOST_MODULE_DWARF_DEBUG_INFO_H
#define HOST_MODULE_DWARF_DEBUG_INFO_H

#include "host/module/dwarf/dwarf_file.h"
#include "host/module/dwarf/line_sequences.h"
#include "host/module/dwarf/range_index.h"
#include "host/module/names/symbol_table.h"

/* A function with code, or one inlined instance within it. */
struct scope {
	Dwarf_Die die;
	uint32_t parent; /* an index among its function's scopes, of which the function is 0 */
};

struct debug_function {
	Dwarf_Die die;
	VECTOR(struct scope) scopes; /* parents first; empty until it is needed */
	struct range_index inlined;
	bool has_twin;	  /* the unit has another function at its address */
	bool is_in_doubt; /* and the symbol there may be that one's */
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
	struct line_sequences sequences;
	bool sequences_sought;
};

struct debug_info;

/*
 * Opens the DWARF in `image`, which must outlive the result, and readies it for `use`. `code` is
 * the module's own file, or NULL, and `symbols` are its functions. Returns NULL if libdw refuses;
 * dwarf_errmsg() then says why.
 */
struct debug_info *debug_info_open(struct elf_image *image, struct elf_image *code,
				   const struct symbol_table *symbols, struct finder *finder,
				   uint64_t shift, enum dwarf_use use);
void debug_info_destroy(struct debug_info *info);

/* Inflates the sections that a wider use needs. */
void debug_info_prepare(struct debug_info *info, enum dwarf_use use);

Dwarf *debug_info_dwarf(const struct debug_info *info);

/* Addresses here are DWARF's own. That of a variable is its link-time address plus this. */
uint64_t debug_info_shift(const struct debug_info *info);

/*
 * These turn a link-time address of code into one to look up, and one of DWARF's back. For MIPS16
 * code, line tables have odd addresses, and entries odd or even ones. So on MIPS the first gives an
 * odd one, which always lies within the instruction. Compare only what the second gives.
 */
uint64_t debug_info_address(const struct debug_info *info, uint64_t linked);
uint64_t debug_info_linked(const struct debug_info *info, uint64_t address);

/* NULL where nothing covers the address. */
struct debug_unit *debug_info_unit_at(struct debug_info *info, uint64_t address);

/*
 * With its scopes read. It lasts until the next call for this unit. Of functions that the linker
 * folded into one, it is the one that the symbol names if the unit has that.
 */
struct debug_function *debug_info_function_at(struct debug_info *info, struct debug_unit *unit,
					      uint64_t address);

/*
 * Whether there is an entry for a C function of this name, among the units that may have had code
 * folded into that at an address.
 */
bool debug_info_defines(struct debug_info *info, uint64_t address, const char *symbol);

/* The unit's line table by sequence, if it has several for the same code; or else NULL. */
const struct line_sequences *debug_info_overlapping_lines(struct debug_info *info,
							  struct debug_unit *unit);

/* The index of the innermost scope that holds an address of the function's. */
uint32_t debug_function_scope_at(const struct debug_function *function, uint64_t address);

#endif

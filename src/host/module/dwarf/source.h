/* Lines and inlined functions, from a module's DWARF. Nothing is read until it is asked for. */
#ifndef HOST_MODULE_DWARF_SOURCE_H
#define HOST_MODULE_DWARF_SOURCE_H

#include "base/string_pool.h"
#include "host/module/dwarf/debug_info.h"

#define SOURCE_MAX_PLACES 128

/* Its strings last as long as the module. */
struct source_place {
	const char *function; /* mangled where DWARF has that; NULL when unknown */
	const char *file;     /* or NULL */
	uint32_t line;
	bool is_twin; /* `function` is to be shown in place of the symbol at the address */
};

/*
 * Fills in the places of a link-time address, innermost first, and returns how many: each but the
 * last is inlined into the next. Without `inlines` there is at most one, with the innermost line.
 * `info` must be prepared for what is asked. The paths of files are kept in `strings`.
 */
size_t source_places_at(struct debug_info *info, struct string_pool *strings, uint64_t address,
			bool inlines, bool lines, struct source_place places[SOURCE_MAX_PLACES]);

/*
 * Where functions with the same code were folded into one, all their symbols may be left. Gives the
 * name of the one that source_places_at() describes, or else that of `symbol`, which is from
 * `symbols` and holds the link-time address.
 */
const char *source_twin_name(struct debug_info *info, const struct symbol_table *symbols,
			     const struct symbol *symbol, uint64_t address);

#endif

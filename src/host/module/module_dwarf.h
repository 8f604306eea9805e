/* A module's DWARF, which is looked for and opened when it is first needed. */
#ifndef HOST_MODULE_MODULE_DWARF_H
#define HOST_MODULE_MODULE_DWARF_H

#include "host/module/dwarf/source.h"
#include "host/module/module.h"

/* NULL when the host has no DWARF for the module. */
struct debug_info *module_debug_info(struct module *module);

/*
 * source_places_at() for a module. Where the host has no DWARF for it, the answer comes from the
 * places that a bundle carries. The last place `is_twin` if the places are not of the function that
 * module_symbol_at() names, but of another with the same code.
 */
size_t module_source_at(struct module *module, uint64_t address, bool inlines, bool lines,
			struct source_place places[SOURCE_MAX_PLACES]);

/* The same, but a bundle will not carry the answer, so nothing is kept of the question. */
size_t module_source_peek(struct module *module, uint64_t address, bool inlines, bool lines,
			  struct source_place places[SOURCE_MAX_PLACES]);

#endif

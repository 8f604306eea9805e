/* Owns the functions, frames and kept stacks of every stream, and gives them their ids. */
#ifndef HOST_RESOLVE_NAMING_FRAME_STORE_H
#define HOST_RESOLVE_NAMING_FRAME_STORE_H

#include "base/string_pool.h"
#include "host/resolve/model/resolved.h"

/* One address, named: a frame for each inlined function, then one for the function around them. */
struct named_site {
	uint32_t count;
	bool lacks_files; /* the host had no file, or no kernel symbol, for it */
	struct frame frames[];
};

/* All zeros is an empty store that demangles. */
struct frame_store {
	bool no_demangle;
	struct string_pool strings;
	struct map functions_by_symbol;
	struct map functions_by_name;
	struct map functions_by_address;
	struct map labels_by_build; /* by a plain label and a build; by that and 0, their count */
	struct map stacks;
	uint32_t function_count;
	uint32_t frame_count;

	VECTOR(uint8_t *) blocks;
	size_t room; /* left in the last block */
};

void frame_store_free(struct frame_store *store);

/*
 * `symbol` lasts as long as the store; NULL means unknown code. Symbols that are shown alike, as
 * overloads are, give one function. `verbatim` is for names that are not from an ELF file.
 */
const struct function *frame_store_function(struct frame_store *store, const struct module *module,
					    const char *symbol, bool verbatim);

/*
 * The function without a name that starts at a link-time address. Where another build of a module
 * with the same name has had a function there, the label ends with "#2", "#3" and so on.
 */
const struct function *frame_store_unnamed(struct frame_store *store, struct module *module,
					   uint64_t address);

/* Its frames have their ids and are otherwise zero. */
struct named_site *frame_store_site(struct frame_store *store, size_t count);

struct stack frame_store_keep(struct frame_store *store, struct stack stack);

#endif

/* Names the stubs through which a module calls into others, as "name@plt". */
#ifndef HOST_MODULE_NAMES_PLT_H
#define HOST_MODULE_NAMES_PLT_H

#include "base/string_pool.h"
#include "host/module/names/symbol_table.h"

/* Whether a stub may be at an address, for which the module has `symbol` or NULL. */
bool plt_may_name(const struct elf_image *image, const struct symbol *symbol, uint64_t address);

/* Fills the empty table `stubs`. `functions` names the resolvers of indirect functions. */
void plt_read(struct symbol_table *stubs, struct elf_image *image,
	      const struct symbol_table *functions, struct string_pool *names);

#endif

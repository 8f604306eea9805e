/* Symbols that have the size of a function, but the address of something that leads to it. */
#ifndef HOST_MODULE_NAMES_INDIRECT_SYMBOLS_H
#define HOST_MODULE_NAMES_INDIRECT_SYMBOLS_H

#include "host/module/names/elf_symbols.h"

/*
 * Gives such a symbol of ARM or ppc64 the address of its code, and leaves others as they are.
 * `section` is the symbol's, or NULL. Returns false if it is known to be one and cannot be
 * followed.
 */
bool indirect_symbol_follow(struct elf_image *image, const struct elf_section *section,
			    struct elf_symbol *symbol);

#endif

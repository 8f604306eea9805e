/* What DWARF calls a function, and whether an ELF symbol is that function's. */
#ifndef HOST_MODULE_DWARF_ENTRY_NAMES_H
#define HOST_MODULE_DWARF_ENTRY_NAMES_H

#include <elfutils/libdw.h>

#include "base/common.h"

/* Mangled where DWARF has that; NULL when unknown. */
const char *entry_name(const Dwarf_Die *function);

enum name_match {
	MATCH_NONE,
	MATCH_PART, /* the entry has no mangled name, and the symbol has its plain one inside */
	MATCH_WHOLE,
};

enum name_match entry_match(const Dwarf_Die *function, const char *symbol);

/*
 * Whether two symbols are for one function of the source: but for a version, a compiler's suffix
 * such as ".part.0", and the kind of a C++ constructor or destructor.
 */
bool symbols_are_variants(const char *a, const char *b);

bool symbol_is_mangled(const char *symbol);

#endif

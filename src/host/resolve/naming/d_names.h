/* The names of D functions, by libiberty. */
#ifndef HOST_RESOLVE_NAMING_D_NAMES_H
#define HOST_RESOLVE_NAMING_D_NAMES_H

#include "base/builder.h"

/* Puts the name without its parameters. False if the symbol is none of D's, or costs too much. */
bool d_demangle(const char *symbol, struct builder *out);

#endif

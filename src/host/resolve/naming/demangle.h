#ifndef HOST_RESOLVE_NAMING_DEMANGLE_H
#define HOST_RESOLVE_NAMING_DEMANGLE_H

#include "base/string_pool.h"

/*
 * An ELF symbol's name as it is shown, in `pool`: without its version and, if `demangle`, as the
 * C++, Rust, D or OCaml source has it, but for parameters and hashes. "@plt" stays.
 */
const char *display_name(struct string_pool *pool, const char *symbol, bool demangle);

#endif

/* A Go program keeps the names of its functions for its own runtime, even when it is stripped. */
#ifndef HOST_MODULE_NAMES_GO_SYMBOLS_H
#define HOST_MODULE_NAMES_GO_SYMBOLS_H

#include "host/module/names/symbol_table.h"

/* Adds the functions of a program built by Go 1.18 or later, unless `symbols` has them. */
void go_symbols_add(struct symbol_table *symbols, struct elf_image *image);

#endif

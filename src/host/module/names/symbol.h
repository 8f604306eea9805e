/* A function or a variable of a module. */
#ifndef HOST_MODULE_NAMES_SYMBOL_H
#define HOST_MODULE_NAMES_SYMBOL_H

#include "base/common.h"

struct symbol {
	uint64_t address; /* as linked, without a Thumb or ISA bit */
	uint64_t size;
	const char *name; /* mangled */
	bool thumb;	  /* its code is Thumb on arm, and MIPS16 or microMIPS on MIPS */
};

#endif

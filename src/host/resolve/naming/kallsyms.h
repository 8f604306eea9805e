/* A whole list of the kernel's symbols, as /proc/kallsyms has it. */
#ifndef HOST_RESOLVE_NAMING_KALLSYMS_H
#define HOST_RESOLVE_NAMING_KALLSYMS_H

#include "base/heap.h"

struct kernel_symbol {
	uint64_t address;
	uint32_t name;	      /* an offset in `text` */
	uint32_t module : 24; /* from 1, an index of `modules`; 0 in the kernel itself */
	uint32_t type : 8;    /* as nm prints it */
};

struct kallsyms_module {
	uint64_t start; /* of its first function */
	uint32_t tag;	/* "[name]", as an offset in `text` */
};

/* All zeros is an empty list. */
struct kallsyms {
	VECTOR(struct kernel_symbol) symbols; /* by address */
	VECTOR(char) text;
	VECTOR(struct kallsyms_module) modules;
};

/* Leaves the list empty if the file is not there or hides the addresses. */
void kallsyms_read(struct kallsyms *list, const char *path);
void kallsyms_free(struct kallsyms *list);

static inline bool kernel_symbol_is_code(const struct kernel_symbol *symbol)
{
	return (symbol->type | 0x20) == 't' || (symbol->type | 0x20) == 'w';
}

/* 0 if there is no such symbol. */
uint64_t kallsyms_address_of(const struct kallsyms *list, const char *name);

/* The last symbol at or before `address`, or NULL. */
const struct kernel_symbol *kallsyms_find(const struct kallsyms *list, uint64_t address);

#endif

/* The functions, or the variables, of one module, gathered from several ELF files. */
#ifndef HOST_MODULE_NAMES_SYMBOL_TABLE_H
#define HOST_MODULE_NAMES_SYMBOL_TABLE_H

#include "base/heap.h"
#include "host/module/names/elf_symbols.h"
#include "host/module/names/symbol.h"

struct table_symbol {
	struct symbol symbol; /* its name leads into an image */
	uint8_t binding;      /* STB_ */
	bool sized;	      /* or else it reaches to the next symbol or the end of its section */
	bool is_label;	      /* it has no type, and so on ARM no Thumb bit */
};

/* All zeros is an empty table. */
struct symbol_table {
	VECTOR(struct table_symbol) symbols;
	VECTOR(struct symbol) aliases; /* the names that lost to another for their address */
	bool has_locals;	       /* so that little code is left without a name */
};

enum symbol_kind {
	SYMBOLS_CODE,
	SYMBOLS_DATA
};

/* Adds those of one kind, with `shift` taken off their addresses. */
void symbol_table_add(struct symbol_table *table, const struct elf_symbols *source,
		      enum symbol_kind kind, uint64_t shift);

/* Sorts the table and keeps one name for each address. Call it before looking anything up. */
void symbol_table_finish(struct symbol_table *table);

/* A symbol that is not `sized` may have ended before the address. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);

/* The other names of one of the table's symbols. */
const struct symbol *symbol_table_aliases(const struct symbol_table *table,
					  const struct symbol *symbol, size_t *count);

void symbol_table_free(struct symbol_table *table);

#endif

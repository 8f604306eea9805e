/* Finds the entry for an address in ARM's exception index. */
#ifndef HOST_MODULE_TABLES_EXIDX_H
#define HOST_MODULE_TABLES_EXIDX_H

#include "host/module/tables/table_entry.h"

/* libunwind overruns its buffer on an entry with more words of instructions. */
#define EXIDX_MAX_EXTRA_WORDS 5

/* A checked copy of an index entry and of the words in .ARM.extab that it leads to. */
struct exidx_copy {
	uint32_t words[4 + EXIDX_MAX_EXTRA_WORDS];
};

struct exidx_table {
	struct elf_image *image;
	struct elf_span index;
	struct elf_span instructions;
};

void exidx_open(struct exidx_table *table, struct elf_image *image);

/* `entry` points into `copy`. False also where the index says that code cannot be unwound. */
bool exidx_find(const struct exidx_table *table, uint64_t address, struct exidx_copy *copy,
		struct table_entry *entry);

/*
 * Linkers merge neighbours that have equal entries, but never those whose entries lead to
 * .ARM.extab. Finds only those, and sets only the start and the end.
 */
bool exidx_find_unshared(const struct exidx_table *table, uint64_t address,
			 struct table_entry *entry);

/* The lowest address above `address` at which an entry of any kind starts, or UINT64_MAX. */
uint64_t exidx_next(const struct exidx_table *table, uint64_t address);

#endif

/*
 * Finds the function table of a program built by Go 1.18 or later. Depending on the version and the
 * linker it has a section of its own or lies among other data. Its addresses count from the start
 * of Go's code, which its header gives up to Go 1.25, and the runtime's module data always.
 */
#ifndef HOST_MODULE_NAMES_GO_TABLE_H
#define HOST_MODULE_NAMES_GO_TABLE_H

#include "host/module/image/elf_image.h"

/* Each function has two words of 32 bits: its offset in the code, and that of its record. */
#define GO_PAIR_SIZE 8

struct go_table {
	uint64_t text_start;
	uint64_t function_count;
	struct cursor functions; /* the pairs, the end of the last function, and the records */
	struct bytes names;
};

/* Quick, and false for a file without Go's runtime. */
bool go_table_is_likely(struct elf_image *image);

/* False also where the start of the code is unknown or in doubt. */
bool go_table_find(struct elf_image *image, struct go_table *table);

#endif

/* Finds the entry for an address in .eh_frame or .debug_frame. */
#ifndef HOST_MODULE_TABLES_FRAME_TABLE_H
#define HOST_MODULE_TABLES_FRAME_TABLE_H

#include "base/heap.h"
#include "host/module/tables/table_entry.h"

struct indexed_entry {
	uint64_t start;
	uint64_t offset;
};

/* What entries take from their CIE. */
struct common_entry {
	uint64_t offset;
	bool valid;
	uint8_t encoding;
	bool has_augmentation;
	bool is_signal_frame;
};

struct frame_table {
	enum table_format format;
	unsigned word_size;
	bool big_endian;
	uint8_t isa_bit; /* which some assemblers leave in the addresses of entries */
	struct elf_span section;
	struct common_entry last_common;

	/* The linker's sorted table where there is a usable one, or else our own. */
	struct bytes search_table;
	uint64_t search_base;
	VECTOR(struct indexed_entry) index;
};

/* The table is empty if the image is NULL or has none. */
void frame_table_open(struct frame_table *table, struct elf_image *image, enum table_format format,
		      unsigned word_size);
void frame_table_close(struct frame_table *table);

bool frame_table_find(struct frame_table *table, uint64_t address, struct table_entry *entry);

/* The lowest address above `address` at which an entry starts, or UINT64_MAX. */
uint64_t frame_table_next(const struct frame_table *table, uint64_t address);

#endif

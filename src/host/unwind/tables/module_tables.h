/* All the unwind tables of one module, each opened when it is first needed. */
#ifndef HOST_UNWIND_TABLES_MODULE_TABLES_H
#define HOST_UNWIND_TABLES_MODULE_TABLES_H

#include "host/isa/instruction.h"
#include "host/module/tables/exidx.h"
#include "host/module/tables/frame_table.h"
#include "host/unwind/tables/table_reader.h"

#define STUB_SECTIONS 5

struct module_tables {
	struct module *module;
	struct elf_image *image; /* NULL if only a debug file was found */
	bool has_code;		 /* in an instruction set that the target knows */
	struct code_source code;
	uint64_t entry;
	const struct unwind_target *target;
	struct table_reader *reader;
	struct frame_table eh_frame;
	struct frame_table debug_frame;
	bool debug_frame_is_open;
	struct exidx_table exidx;
	struct elf_span stubs[STUB_SECTIONS]; /* .plt, and then its relatives */
};

/* The module must have an image or a debug file, for this target. `reader` is borrowed. */
struct module_tables *module_tables_open(struct module *module, const struct unwind_target *target,
					 struct table_reader *reader);
void module_tables_close(struct module_tables *tables);

/* Takes a link-time address. `entry` may point into `copy`. */
bool module_tables_find(struct module_tables *tables, uint64_t address, struct exidx_copy *copy,
			struct table_entry *entry);

#endif

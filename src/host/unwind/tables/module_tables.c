#include "host/unwind/tables/module_tables.h"

#include "host/module/image/image_target.h"

static struct bytes code_in_image(const struct code_source *source, uint64_t address)
{
	const struct module_tables *tables = CONTAINER_OF(source, struct module_tables, code);

	return tables->has_code ? elf_image_bytes_at(tables->image, address) : (struct bytes){ 0 };
}

struct module_tables *module_tables_open(struct module *module, const struct unwind_target *target,
					 struct table_reader *reader)
{
	const char *const stubs[STUB_SECTIONS] = { ".plt", ".plt.sec", ".plt.got", ".iplt",
						   target->stub_section };
	struct module_tables *tables = HEAP_NEW(struct module_tables);

	tables->module = module;
	tables->image = module_image(module);
	tables->has_code =
		tables->image && elf_image_has_code(tables->image) && image_target(tables->image);
	tables->code = (struct code_source){ code_in_image, target->big_endian };
	tables->entry = elf_image_entry(module_layout_image(module));
	tables->target = target;
	tables->reader = reader;
	frame_table_open(&tables->eh_frame, tables->image, TABLE_EH_FRAME, target->word_size);
	if (target->has_exidx && tables->image && libunwind_glue_for(target))
		exidx_open(&tables->exidx, tables->image);
	for (size_t i = 0; tables->has_code && i < STUB_SECTIONS && stubs[i]; i++)
		tables->stubs[i] = elf_image_section(tables->image, stubs[i]);
	return tables;
}

void module_tables_close(struct module_tables *tables)
{
	frame_table_close(&tables->eh_frame);
	frame_table_close(&tables->debug_frame);
	free(tables);
}

static struct frame_table *debug_frame_of(struct module_tables *tables)
{
	struct frame_table *table = &tables->debug_frame;
	unsigned word_size = tables->target->word_size;

	if (tables->debug_frame_is_open)
		return table;
	tables->debug_frame_is_open = true;
	frame_table_open(table, tables->image, TABLE_DEBUG_FRAME, word_size);
	/* A debug file from before prelinking has other addresses. */
	if (!table->section.bytes.size && !module_debug_shift(tables->module))
		frame_table_open(table, module_debug_image(tables->module), TABLE_DEBUG_FRAME,
				 word_size);
	return table;
}

/* EXIDX comes last, because it describes a function only as it is at its calls. */
bool module_tables_find(struct module_tables *tables, uint64_t address, struct exidx_copy *copy,
			struct table_entry *entry)
{
	return frame_table_find(&tables->eh_frame, address, entry) ||
	       frame_table_find(debug_frame_of(tables), address, entry) ||
	       exidx_find(&tables->exidx, address, copy, entry);
}

#include "host/module/bounds/function_bounds.h"

#include "host/module/tables/frame_table.h"

struct function_bounds {
	struct frame_table eh_frame;
};

struct function_bounds *function_bounds_open(struct elf_image *image, struct elf_image *debug,
					     const struct symbol_table *symbols)
{
	struct function_bounds *bounds = HEAP_NEW(struct function_bounds);

	(void)debug;
	(void)symbols;
	frame_table_open(&bounds->eh_frame, image, TABLE_EH_FRAME,
			 elf_image_file(image)->word_size);
	return bounds;
}

void function_bounds_close(struct function_bounds *bounds)
{
	if (bounds)
		frame_table_close(&bounds->eh_frame);
	free(bounds);
}

bool function_bounds_start(struct function_bounds *bounds, uint64_t address, uint64_t *start)
{
	struct table_entry entry;

	if (!frame_table_find(&bounds->eh_frame, address, &entry))
		return false;
	*start = entry.start;
	return true;
}

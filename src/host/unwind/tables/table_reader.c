#include "host/unwind/tables/table_reader.h"

void table_reader_free(struct table_reader *reader)
{
	for (size_t i = 0; i < reader->spaces.capacity; i++) {
		const struct map_entry *entry = &reader->spaces.entries[i];
		const struct unwind_target *target = (const void *)(uintptr_t)entry->key[0];

		if (entry->value.number)
			libunwind_glue_for(target)->close(entry->value.pointer);
	}
	map_free(&reader->spaces);
	map_free_values(&reader->expressions, free);
	map_free_values(&reader->copies, free);
	map_free_values(&reader->rules, free);
	free(reader->operations.items);
	free(reader->copy.file.items);
}

void *table_reader_space(struct table_reader *reader, const struct unwind_target *target)
{
	const struct libunwind_glue *glue = libunwind_glue_for(target);
	void *space = map_get(&reader->spaces, (uintptr_t)target, 0).pointer;

	if (!space && glue && (space = glue->open()))
		map_slot(&reader->spaces, (uintptr_t)target, 0)->pointer = space;
	return space;
}

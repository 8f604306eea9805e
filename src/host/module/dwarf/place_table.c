#include "host/module/dwarf/place_table.h"

#include "base/builder.h"
#include "base/cursor.h"

#define LONGEST_VARINT 10

static void add_number(struct place_table *table, uint64_t number)
{
	VECTOR_RESERVE(&table->bytes, table->bytes.count + LONGEST_VARINT);

	struct builder out = builder_over(table->bytes.items + table->bytes.count, LONGEST_VARINT);

	builder_varint(&out, number);
	table->bytes.count += out.size;
}

static void add_bytes(struct place_table *table, const void *data, size_t size)
{
	VECTOR_RESERVE(&table->bytes, table->bytes.count + size);
	memcpy(table->bytes.items + table->bytes.count, data, size);
	table->bytes.count += size;
}

static void add_text(struct place_table *table, const char *text)
{
	add_bytes(table, text ? text : "", text ? strlen(text) + 1 : 1);
}

void place_table_add(struct place_table *table, uint64_t address, const struct source_place *places,
		     size_t count)
{
	add_number(table, address);
	add_number(table, count);
	for (size_t i = 0; i < count; i++) {
		if (places[i].is_twin)
			add_bytes(table, "=", 1);
		add_text(table, places[i].function);
		add_text(table, places[i].file);
		add_number(table, places[i].line);
	}
}

static const char *read_text(struct cursor *in)
{
	const char *text = cursor_string(in);

	return text[0] ? text : NULL;
}

/* Gives 0 for an entry that is malformed. */
static size_t read_places(struct cursor *in, struct source_place *places)
{
	uint64_t count = cursor_varint(in);

	if (count > SOURCE_MAX_PLACES)
		return 0;
	for (size_t i = 0; i < count; i++) {
		places[i].is_twin = in->left && *in->next == '=' && cursor_u8(in);
		places[i].function = read_text(in);
		places[i].file = read_text(in);
		places[i].line = (uint32_t)cursor_varint(in);
	}
	return cursor_overran(in) ? 0 : count;
}

void place_table_load(struct place_table *table, struct bytes blob)
{
	struct cursor in = cursor_over(blob.data, blob.size);
	struct source_place places[SOURCE_MAX_PLACES];

	if (blob.size)
		add_bytes(table, blob.data, blob.size);
	while (in.left) {
		uint64_t address = cursor_varint(&in);
		size_t offset = blob.size - in.left;

		if (!read_places(&in, places))
			break;
		map_slot(&table->offsets, address, 0)->number = offset;
	}
}

size_t place_table_find(const struct place_table *table, uint64_t address,
			struct source_place places[SOURCE_MAX_PLACES])
{
	size_t offset = map_get(&table->offsets, address, 0).number;

	if (!offset)
		return 0;

	struct cursor in = cursor_over(table->bytes.items + offset, table->bytes.count - offset);

	return read_places(&in, places);
}

void place_table_free(struct place_table *table)
{
	free(table->bytes.items);
	map_free(&table->offsets);
}

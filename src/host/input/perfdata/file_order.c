#include "host/input/perfdata/file_order.h"

void file_order_swap_body(struct perf_event_header *record, const struct catalog *catalog,
			  enum swap_direction direction)
{
	const struct stream_event *event = direction == SWAP_TO_NATIVE
						   ? catalog_event_of_swapped(catalog, record)
						   : catalog_event_of(catalog, record);

	/* A record of an unknown event may still be read up to its trailer. */
	record_swap_body(record, event ? &event->layout : NULL, direction);
}

/*
 * The features are bits in an array of longs, and the file does not say how large those were. Most
 * features have numbers below 32, which tells where the first 32 bits are.
 */
void file_order_swap_header(struct perf_file_header *header, enum swap_direction direction)
{
	bool has_short_longs =
		direction == SWAP_TO_NATIVE &&
		count_bits((uint32_t)header->features[0]) > count_bits(header->features[0] >> 32);

	words_swap((char *)header + PERF_MAGIC_SIZE,
		   offsetof(struct perf_file_header, features) - PERF_MAGIC_SIZE, sizeof(uint64_t));
	words_swap(header->features, sizeof(header->features), has_short_longs ? 4 : 8);
}

void file_put_number(struct file_builder *out, size_t size, uint64_t value)
{
	void *room = builder_reserve(&out->bytes, size);

	if (room)
		number_store(room, size, value, out->big_endian);
}

void file_put_u32(struct file_builder *out, uint32_t value)
{
	file_put_number(out, sizeof(value), value);
}

void file_put_u64(struct file_builder *out, uint64_t value)
{
	file_put_number(out, sizeof(value), value);
}

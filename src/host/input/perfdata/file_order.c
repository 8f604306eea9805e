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

void file_order_swap_header(struct perf_file_header *header, size_t long_size)
{
	words_swap((char *)header + PERF_MAGIC_SIZE,
		   offsetof(struct perf_file_header, features) - PERF_MAGIC_SIZE, sizeof(uint64_t));
	words_swap(header->features, sizeof(header->features), long_size);
}

/* Most features have numbers below 32, which tells which half of a word has the first 32 bits. */
void file_order_read_header(struct perf_file_header *header)
{
	uint64_t first = header->features[0];

	file_order_swap_header(header,
			       count_bits((uint32_t)first) > count_bits(first >> 32) ? 4 : 8);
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

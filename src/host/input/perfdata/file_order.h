/*
 * A perf.data has the byte order of the machine that it was recorded on. In a stream the kernel's
 * records are little-endian. Features, and those of perf's own records that perflet only passes on,
 * keep the order of the file, as stack dumps and raw data do.
 */
#ifndef HOST_INPUT_PERFDATA_FILE_ORDER_H
#define HOST_INPUT_PERFDATA_FILE_ORDER_H

#include "format/byte_order.h"
#include "host/input/perfdata/layout.h"
#include "read/catalog.h"

/* The header of a record that is stored at any alignment. */
static inline struct perf_event_header stored_header(const void *record, bool big_endian)
{
	struct perf_event_header header;

	memcpy(&header, record, sizeof(header));
	if (big_endian)
		record_swap_header(&header);
	return header;
}

/* Swaps the body of a record whose header is little-endian, by the layout of its event. */
void file_order_swap_body(struct perf_event_header *record, const struct catalog *catalog,
			  enum swap_direction direction);

/* Swaps a file's header, but for its magic. The features are bits in an array of longs. */
void file_order_swap_header(struct perf_file_header *header, size_t long_size);

/* The same for the header of a big-endian file, which does not say how large its longs are. */
void file_order_read_header(struct perf_file_header *header);

/* Builds a part of a file. Bytes and text go straight into `bytes`. */
struct file_builder {
	struct builder bytes;
	bool big_endian;
};

void file_put_number(struct file_builder *out, size_t size, uint64_t value);
void file_put_u32(struct file_builder *out, uint32_t value);
void file_put_u64(struct file_builder *out, uint64_t value);

#endif

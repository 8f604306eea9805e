#include "format/kept/trace_page.h"

#define LENGTH_MASK 0x3fffffff
#define MISSED_SOME (1U << 31)
#define TYPE_BITS 5
#define DELTA_BITS 27
#define STAMP_BITS 59

/* The types between the first two are lengths, in units of four bytes. */
enum {
	TYPE_LONG = 0,
	TYPE_PADDING = 29,
	TYPE_TIME_EXTEND = 30,
	TYPE_TIME_STAMP = 31,
};

struct trace_page trace_page_over(struct bytes page, size_t data_offset)
{
	struct cursor in = cursor_over(page.data, page.size);
	uint64_t time = cursor_u64(&in);
	/* The kernel's long fills the rest of the header. */
	uint32_t word = (uint32_t)cursor_number(&in, data_offset > 12 ? 8 : 4);
	struct bytes events = cursor_bytes(&in, min_u64(word & LENGTH_MASK, in.left));

	return (struct trace_page){ cursor_over(events.data, events.size), time,
				    word & MISSED_SOME };
}

struct bytes trace_page_next(struct trace_page *page)
{
	struct cursor *in = &page->unread;

	while (in->left) {
		uint32_t header = cursor_u32(in);
		/* These are bit fields, which a big-endian kernel lays out from the top. */
		uint32_t type =
			NATIVE_BIG_ENDIAN ? header >> DELTA_BITS : header % (1 << TYPE_BITS);
		uint64_t delta =
			NATIVE_BIG_ENDIAN ? header % (1 << DELTA_BITS) : header >> TYPE_BITS;
		/* The word after the header is more of the time, or a length that counts itself. */
		uint64_t word =
			type == TYPE_LONG || type >= TYPE_PADDING ? cursor_u32(in) : 4 * type + 4;

		if (type == TYPE_TIME_STAMP)
			page->time &= ~(bit(STAMP_BITS) - 1);
		page->time += delta;
		if (type >= TYPE_TIME_EXTEND) {
			page->time += word << DELTA_BITS;
			continue;
		}
		if (type == TYPE_PADDING && !delta)
			break;

		struct bytes data = cursor_bytes(in, word - 4);

		if (type != TYPE_PADDING)
			return data;
	}
	return (struct bytes){ 0 };
}

/* The samples of one track, packed to a few bytes each until their columns are written. */
#ifndef HOST_OUTPUT_FIREFOX_SAMPLE_LIST_H
#define HOST_OUTPUT_FIREFOX_SAMPLE_LIST_H

#include "base/cursor.h"
#include "base/heap.h"

struct firefox_sample {
	uint64_t time;
	uint64_t duration; /* the time on a CPU, or 0; on a track of waits, the time off the CPU */
	uint64_t period;
	uint64_t stack; /* a node of the profile's tree */
};

/* All zeros is an empty list. */
struct sample_list {
	VECTOR(uint8_t) packed;
	size_t count;
	struct firefox_sample last;
};

void sample_list_add(struct sample_list *list, struct firefox_sample sample);

struct sample_reader {
	struct cursor in;
	struct firefox_sample last;
};

static inline struct sample_reader sample_list_read(const struct sample_list *list)
{
	return (struct sample_reader){ .in = cursor_over(list->packed.items, list->packed.count) };
}

/* Gives the samples in order, and then the last one again and again. */
struct firefox_sample sample_reader_next(struct sample_reader *reader);

#endif

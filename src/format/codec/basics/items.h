/* What both coders code. */
#ifndef FORMAT_CODEC_BASICS_ITEMS_H
#define FORMAT_CODEC_BASICS_ITEMS_H

#include "format/sample.h"

/* What a batch is a sequence of. */
enum item {
	ITEM_SAMPLE,
	ITEM_ROUND,
	ITEM_PLAIN,
	ITEM_METADATA,
	/* Only where there is a lean stream. */
	ITEM_LEAN_SAMPLE,
	ITEM_OUTER_STACK,
	ITEM_ECHO,
	ITEM_ECHOED_SAMPLE, /* a dense one that later ones may echo */
};

struct coded_event {
	uint32_t index;
	struct sample_layout layout;
	uint8_t pc; /* register numbers */
	uint8_t sp;
};

static inline bool same_layout(const struct coded_event *a, const struct coded_event *b)
{
	const struct sample_layout *x = &a->layout, *y = &b->layout;

	return a->index == b->index && a->pc == b->pc && a->sp == b->sp &&
	       !((x->sample_type ^ y->sample_type) | (x->read_format ^ y->read_format) |
		 (x->branch_sample_type ^ y->branch_sample_type) |
		 (x->user_registers ^ y->user_registers) |
		 (x->interrupt_registers ^ y->interrupt_registers));
}

#endif

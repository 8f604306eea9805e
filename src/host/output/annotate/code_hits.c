#include "host/output/annotate/code_hits.h"

#include "host/output/common/by_id.h"

static uint32_t number_body(struct code_hits *hits, const struct frame *frame)
{
	union map_value *slot =
		map_slot(&hits->bodies, frame->function->id, frame_body_start(frame));

	if (!slot->number)
		slot->number = ++hits->body_count;
	return (uint32_t)slot->number;
}

/* Whether the sample at hand has not counted there yet. From now on it has. */
static bool counts_first(const struct code_hits *hits, uint64_t *last_sample)
{
	bool is_first = *last_sample != hits->all.samples;

	*last_sample = hits->all.samples;
	return is_first;
}

void code_hits_add(struct code_hits *hits, const struct resolved *sample)
{
	struct hit_sum one = { 1, sample->period };
	bool is_own = true;

	hit_sum_add(&hits->all, one);
	for (size_t i = 0; i < sample->stack.count && !sample->stack.frames[i]->cut; i++) {
		const struct frame *frame = sample->stack.frames[i];
		struct code_hit *hit = BY_ID(&hits->by_frame, frame->id);

		if (hits->counts_bodies && !hit->frame && !frame->inlined)
			hit->body = number_body(hits, frame);
		hit->frame = frame;
		if (counts_first(hits, BY_ID(&hits->last_by_function, frame->function->id)))
			hit_sum_add(is_own ? &hit->own : &hit->called, one);
		if (hit->body && counts_first(hits, BY_ID(&hits->last_by_body, hit->body)))
			hit_sum_add(is_own ? &hit->body_own : &hit->body_called, one);
		is_own &= frame->inlined;
	}
}

void code_hits_free(struct code_hits *hits)
{
	free(hits->by_frame.items);
	free(hits->last_by_function.items);
	free(hits->last_by_body.items);
	map_free(&hits->bodies);
}

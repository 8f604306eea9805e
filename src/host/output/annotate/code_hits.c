#include "host/output/annotate/code_hits.h"

#include "host/output/common/by_id.h"

void code_hits_add(struct code_hits *hits, const struct resolved *sample)
{
	struct hit_sum one = { 1, sample->period };
	bool is_own = true;

	hit_sum_add(&hits->all, one);
	for (size_t i = 0; i < sample->stack.count; i++) {
		const struct frame *frame = sample->stack.frames[i];
		uint64_t *last = BY_ID(&hits->last_samples, frame->function->id);

		if (*last != hits->all.samples && !frame->cut) {
			struct code_hit *hit = BY_ID(&hits->by_frame, frame->id);

			*last = hits->all.samples;
			hit->frame = frame;
			hit_sum_add(is_own ? &hit->own : &hit->called, one);
		}
		is_own &= frame->inlined;
	}
}

void code_hits_free(struct code_hits *hits)
{
	free(hits->by_frame.items);
	free(hits->last_samples.items);
}

#include "host/output/annotate/annotation.h"

#include "base/sort.h"

static void add_annotated(struct annotated *sum, struct annotated more)
{
	hit_sum_add(&sum->own, more.own);
	hit_sum_add(&sum->called, more.called);
}

/* A line may be in the chain of an instruction's places twice, and then counts once. */
static void count_lines(struct annotation *annotation)
{
	const struct listing *listing = annotation->listing;
	size_t *last_counted = heap_zeroed(listing->lines.count + 1, sizeof(*last_counted));

	for (size_t i = 0; i < listing->instructions.count; i++) {
		struct annotated counts = annotation->instructions[i];

		for (uint32_t at = listing->instructions.items[i].place; at != LISTING_NONE;
		     at = listing->places.items[at].outer) {
			uint32_t line = listing->places.items[at].line;

			if (line != LISTING_NONE && last_counted[line] != i + 1) {
				last_counted[line] = i + 1;
				add_annotated(&annotation->lines[line], counts);
			}
			hit_sum_add(&counts.called, counts.own);
			counts.own = (struct hit_sum){ 0 };
		}
	}
	free(last_counted);
}

struct annotation *annotation_make(const struct code_hits *hits, struct code_subject subject,
				   struct source_files *sources)
{
	struct annotation *annotation = HEAP_NEW(struct annotation);
	VECTOR(const struct frame *) frames = { 0 };

	for (size_t id = 0; id < hits->by_frame.count; id++) {
		const struct code_hit *hit = &hits->by_frame.items[id];

		if (hit->frame && hit->frame->function == subject.function &&
		    (!subject.body || hit->body == subject.body))
			*VECTOR_ADD(&frames) = hit->frame;
	}

	struct listing *listing =
		listing_make(subject.function, frames.items, frames.count, sources);

	annotation->listing = listing;
	annotation->of_event = hits->all;
	annotation->instructions =
		heap_zeroed(listing->instructions.count + 1, sizeof(*annotation->instructions));
	annotation->lines = heap_zeroed(listing->lines.count + 1, sizeof(*annotation->lines));
	for (size_t i = 0; i < frames.count; i++) {
		const struct code_hit *hit = &hits->by_frame.items[frames.items[i]->id];
		struct annotated counts = { subject.body ? hit->body_own : hit->own,
					    subject.body ? hit->body_called : hit->called };
		uint32_t index = listing_find(listing, hit->frame);

		add_annotated(&annotation->all, counts);
		if (index != LISTING_NONE)
			add_annotated(&annotation->instructions[index], counts);
	}
	count_lines(annotation);
	free(frames.items);
	return annotation;
}

void annotation_free(struct annotation *annotation)
{
	if (!annotation)
		return;
	listing_free(annotation->listing);
	free(annotation->instructions);
	free(annotation->lines);
	free(annotation);
}

struct ranked_line {
	struct annotated counts;
	uint32_t index;
};

static int compare_lines(const void *left, const void *right)
{
	const struct ranked_line *a = left, *b = right;

	if (a->counts.own.weight != b->counts.own.weight)
		return compare_u64(b->counts.own.weight, a->counts.own.weight);
	if (a->counts.called.weight != b->counts.called.weight)
		return compare_u64(b->counts.called.weight, a->counts.called.weight);
	return compare_u64(a->index, b->index);
}

uint32_t *annotation_rank_lines(const struct annotation *annotation)
{
	size_t count = annotation->listing->lines.count;
	struct ranked_line *ranked = heap_zeroed(count + 1, sizeof(*ranked));
	uint32_t *indexes = heap_zeroed(count + 1, sizeof(*indexes));

	for (uint32_t i = 0; i < count; i++)
		ranked[i] = (struct ranked_line){ annotation->lines[i], i };
	qsort(ranked, count, sizeof(*ranked), compare_lines);
	for (size_t i = 0; i < count; i++)
		indexes[i] = ranked[i].index;
	free(ranked);
	return indexes;
}

#include "host/output/table/tally.h"

#include "base/sort.h"
#include "base/text.h"
#include "host/output/common/by_id.h"
#include "host/output/common/sample_facts.h"

#define NO_LABEL UINT32_MAX

static struct tally_event *find_event(struct sample_tally *tally, const struct resolved *resolved)
{
	const char *name = profile_label(resolved);

	for (size_t i = 0; i < tally->events.count; i++) {
		if (text_equal(tally->events.items[i]->name, name))
			return tally->events.items[i];
	}

	struct tally_event *event = HEAP_NEW(struct tally_event);

	event->name = string_pool_add(&tally->labels, name);
	event->counts_time = sample_counts_time(resolved);
	*VECTOR_ADD(&tally->events) = event;
	return event;
}

static uint32_t extend_tuple(struct sample_tally *tally, uint32_t tuple, const char *label)
{
	return call_tree_child(&tally->tuples, tuple,
			       label ? string_pool_number(&tally->labels, label) : NO_LABEL);
}

static uint32_t sample_tuple(struct sample_tally *tally, const struct resolved *resolved)
{
	uint32_t tuple = CALL_TREE_ROOT;
	struct label_buffer buffer;

	for (size_t i = 0; i < tally->keys.count; i++) {
		const struct sort_key *key = &tally->keys.items[i];

		if (key->kind->of_sample)
			tuple = extend_tuple(tally, tuple,
					     key->kind->of_sample(key, resolved, &buffer));
	}
	return tuple;
}

static uint32_t frame_tuple(struct sample_tally *tally, const struct frame *frame)
{
	uint32_t *known = BY_ID(&tally->frame_tuples, frame->id);
	uint32_t tuple = CALL_TREE_ROOT;
	struct label_buffer buffer;

	if (*known)
		return *known - 1;
	for (size_t i = 0; i < tally->keys.count; i++) {
		const struct sort_key_kind *kind = tally->keys.items[i].kind;

		if (kind->of_frame)
			tuple = extend_tuple(tally, tuple, kind->of_frame(frame, &buffer));
	}
	*known = tuple + 1;
	return tuple;
}

static void fill_labels(const struct sample_tally *tally, struct tally_row *row, uint32_t of_sample,
			uint32_t of_frame)
{
	for (size_t i = tally->keys.count; i-- > 0;) {
		uint32_t *tuple = tally->keys.items[i].kind->of_frame ? &of_frame : &of_sample;

		if (*tuple == CALL_TREE_ROOT)
			continue;

		struct call_node last = tally->tuples.nodes.items[*tuple];

		row->labels[i] =
			last.key == NO_LABEL ? NULL : tally->labels.strings.items[last.key];
		*tuple = last.parent;
	}
}

static struct tally_row *find_row(const struct sample_tally *tally, struct tally_event *event,
				  uint32_t of_sample, uint32_t of_frame)
{
	union map_value *slot = map_slot(&event->rows_by_labels, of_sample, of_frame);

	if (!slot->number) {
		struct tally_row row = { .index = (uint32_t)event->rows.count };

		fill_labels(tally, &row, of_sample, of_frame);
		*VECTOR_ADD(&event->rows) = row;
		slot->number = event->rows.count;
	}
	return &event->rows.items[slot->number - 1];
}

static void count_call(struct tally_event *event, uint32_t caller, uint32_t callee, uint64_t weight)
{
	union map_value *slot = map_slot(&event->calls_by_rows, caller, callee);

	if (!slot->number) {
		*VECTOR_ADD(&event->calls) =
			(struct tally_call){ .caller = caller, .callee = callee };
		slot->number = event->calls.count;
	}

	struct tally_call *call = &event->calls.items[slot->number - 1];

	if (call->last_sample == event->samples)
		return;
	call->last_sample = event->samples;
	call->weight += weight;
	call->samples++;
}

static void count_total(const struct tally_event *event, struct tally_row *row, uint64_t weight)
{
	if (row->last_sample == event->samples)
		return;
	row->last_sample = event->samples;
	row->total += weight;
	row->total_samples++;
}

void tally_add(struct sample_tally *tally, const struct resolved *resolved)
{
	if (resolved->type != RESOLVED_SAMPLE)
		return;

	struct tally_event *event = find_event(tally, resolved);

	if (resolved->left_out) {
		event->left_out_samples++;
		event->left_out_weight += resolved->period;
		return;
	}

	const struct stack *stack = &resolved->stack;
	uint64_t weight = resolved->period;
	uint32_t of_sample = sample_tuple(tally, resolved);
	uint32_t innermost = stack->count ? frame_tuple(tally, stack->frames[0]) : CALL_TREE_ROOT;
	struct tally_row *row = find_row(tally, event, of_sample, innermost);

	event->samples++;
	event->by_ptrace |= resolved->event && resolved->event->by_ptrace;
	event->weight += weight;
	event->stack_ends[stack->end]++;
	event->stack_end_weights[stack->end] += weight;
	row->self += weight;
	row->self_samples++;
	count_total(event, row, weight);
	for (size_t i = 1; i < stack->count; i++) {
		uint32_t callee = row->index;

		row = find_row(tally, event, of_sample, frame_tuple(tally, stack->frames[i]));
		count_total(event, row, weight);
		if (tally->with_calls && row->index != callee)
			count_call(event, row->index, callee, weight);
	}
}

void tally_drop_empty_events(struct sample_tally *tally)
{
	size_t kept = 0;

	for (size_t i = 0; i < tally->events.count; i++) {
		if (tally->events.items[i]->samples)
			tally->events.items[kept++] = tally->events.items[i];
		else
			free(tally->events.items[i]);
	}
	tally->events.count = kept;
}

struct tally_row *tally_copy_rows(const struct tally_event *event)
{
	return heap_copy(event->rows.items, event->rows.count * sizeof(*event->rows.items));
}

static int compare_by_total(const void *left, const void *right)
{
	const struct tally_row *a = left, *b = right;

	if (a->total != b->total)
		return compare_u64(b->total, a->total);
	return compare_u64(b->index, a->index); /* a caller is met after its callee */
}

static int compare_by_self(const void *left, const void *right)
{
	const struct tally_row *a = left, *b = right;

	return a->self != b->self ? compare_u64(b->self, a->self) : compare_by_total(a, b);
}

struct tally_row *tally_sorted_rows(const struct tally_event *event, bool by_total)
{
	struct tally_row *rows = tally_copy_rows(event);

	qsort(rows, event->rows.count, sizeof(*rows),
	      by_total ? compare_by_total : compare_by_self);
	return rows;
}

void tally_free(struct sample_tally *tally)
{
	for (size_t i = 0; i < tally->events.count; i++) {
		struct tally_event *event = tally->events.items[i];

		free(event->rows.items);
		free(event->calls.items);
		map_free(&event->rows_by_labels);
		map_free(&event->calls_by_rows);
		free(event);
	}
	free(tally->events.items);
	free(tally->frame_tuples.items);
	string_pool_free(&tally->labels);
	call_tree_free(&tally->tuples);
}

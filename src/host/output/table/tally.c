#include "host/output/table/tally.h"

#include "base/sort.h"
#include "base/text.h"
#include "host/output/common/by_id.h"
#include "host/output/common/sample_facts.h"

#define NO_LABEL UINT32_MAX
#define NO_ROW UINT32_MAX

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
	event->stacks = tally->with_stacks ? HEAP_NEW(struct tally_stacks) : NULL;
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
		const struct sort_key *key = &tally->keys.items[i];

		if (!key->kind->of_frame)
			continue;

		const char *label = key->kind->of_frame(frame, &buffer);

		if (key->only && !label_matches_any(label, key->only))
			label = NULL;
		tuple = extend_tuple(tally, tuple, label);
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

/* What is added to each row and call of a stack. `number` differs from that of the last one. */
struct addend {
	uint64_t number;
	uint64_t weight;
	uint64_t samples;
};

static void count_call(struct tally_event *event, uint32_t caller, uint32_t callee,
		       const struct addend *addend)
{
	union map_value *slot = map_slot(&event->calls_by_rows, caller, callee);

	if (!slot->number) {
		*VECTOR_ADD(&event->calls) =
			(struct tally_call){ .caller = caller, .callee = callee };
		slot->number = event->calls.count;
	}

	struct tally_call *call = &event->calls.items[slot->number - 1];

	if (call->last_sample == addend->number)
		return;
	call->last_sample = addend->number;
	call->weight += addend->weight;
	call->samples += addend->samples;
}

/* `callee` is the index of the next inner frame's row, or NO_ROW for the innermost frame. */
static inline void count_frame(const struct sample_tally *tally, struct tally_event *event,
			       struct tally_row *row, uint32_t callee, const struct addend *addend)
{
	if (callee == NO_ROW) {
		row->self += addend->weight;
		row->self_samples += addend->samples;
	} else if (tally->with_calls && row->index != callee) {
		count_call(event, row->index, callee, addend);
	}
	if (row->last_sample == addend->number)
		return;
	row->last_sample = addend->number;
	row->total += addend->weight;
	row->total_samples += addend->samples;
}

/* Whose rows a stack's frames are. */
struct row_lookup {
	struct sample_tally *tally;
	struct tally_event *event;
	uint32_t of_sample;
};

/* `frame` is NULL for a stack that has none. */
static struct tally_row *row_of_frame(const struct row_lookup *lookup, const struct frame *frame)
{
	return find_row(lookup->tally, lookup->event, lookup->of_sample,
			frame ? frame_tuple(lookup->tally, frame) : CALL_TREE_ROOT);
}

static uint32_t step_to_row(void *context, uint32_t parent, const struct frame *frame)
{
	const struct row_lookup *lookup = context;

	return tally_stacks_step(lookup->event->stacks, parent, row_of_frame(lookup, frame)->index,
				 frame);
}

static void keep_stack(struct row_lookup *lookup, const struct resolved *resolved)
{
	struct tally_stacks *stacks = lookup->event->stacks;
	uint32_t path = tally_stacks_start(stacks, lookup->of_sample, &resolved->stack);

	path = resolved->stack.count ? call_tree_add_stack(&stacks->paths, path, resolved->thread,
							   &resolved->stack, step_to_row, lookup)
				     : step_to_row(lookup, path, NULL);
	tally_stacks_count(stacks, path, &lookup->tally->measure, resolved);
}

void tally_add(struct sample_tally *tally, const struct resolved *resolved)
{
	bool waits = resolved->type == RESOLVED_OFF_CPU || resolved->type == RESOLVED_LOCK;

	if (resolved->type != RESOLVED_SAMPLE && !(waits && tally->measure.measure == MEASURE_TIME))
		return;

	struct tally_event *event = find_event(tally, resolved);

	event->of_waits = waits;
	if (resolved->left_out) {
		event->left_out_samples++;
		event->left_out_weight += resolved->period;
		if (event->stacks)
			tally_stacks_count(event->stacks, CALL_TREE_ROOT, &tally->measure,
					   resolved);
		return;
	}
	value_keys_note(&tally->value_keys, resolved);

	const struct stack *stack = &resolved->stack;
	struct row_lookup lookup = { tally, event, sample_tuple(tally, resolved) };
	const struct addend addend = { ++event->samples, resolved->period, 1 };
	uint32_t callee = NO_ROW;

	event->by_ptrace |= resolved->event && resolved->event->by_ptrace;
	event->weight += addend.weight;
	event->stack_ends[stack->end]++;
	event->stack_end_weights[stack->end] += addend.weight;
	for (size_t i = 0; i < max_size(stack->count, 1); i++) {
		struct tally_row *row =
			row_of_frame(&lookup, stack->count ? stack->frames[i] : NULL);

		count_frame(tally, event, row, callee, &addend);
		callee = row->index;
	}
	if (event->stacks)
		keep_stack(&lookup, resolved);
}

static void clear_weights(struct tally_event *event)
{
	event->weight = 0;
	memset(event->stack_end_weights, 0, sizeof(event->stack_end_weights));
	for (size_t i = 0; i < event->rows.count; i++)
		event->rows.items[i].self = event->rows.items[i].total = 0;
	for (size_t i = 0; i < event->calls.count; i++)
		event->calls.items[i].weight = 0;
}

/* What a stack weighs is known only at the end, so each distinct one is then counted again. */
static void count_stacks_again(const struct sample_tally *tally, struct tally_event *event)
{
	const struct tally_stacks *stacks = event->stacks;

	clear_weights(event);
	event->left_out_weight = stacks->list.items[LEFT_OUT_STACK].weight;
	for (size_t i = LEFT_OUT_STACK + 1; i < stacks->list.count; i++) {
		const struct addend addend = { event->samples + i, stacks->list.items[i].weight,
					       0 };
		uint32_t path = stacks->list.items[i].path, callee = NO_ROW;

		for (; path_is_frame(stacks, path); path = path_parent(stacks, path)) {
			count_frame(tally, event, &event->rows.items[path_row(stacks, path)],
				    callee, &addend);
			callee = path_row(stacks, path);
		}
		event->weight += addend.weight;
		event->stack_end_weights[path_end(stacks, path)] += addend.weight;
	}
}

void tally_weigh(struct sample_tally *tally)
{
	enum measure measure = tally->measure.measure;

	for (size_t i = 0; i < tally->events.count; i++) {
		struct tally_event *event = tally->events.items[i];

		event->period = event->weight;
		event->left_out_period = event->left_out_weight;
		for (size_t row = 0; row < event->rows.count; row++) {
			event->rows.items[row].self_period = event->rows.items[row].self;
			event->rows.items[row].total_period = event->rows.items[row].total;
		}
		if (event->stacks)
			tally_stacks_complete(event->stacks, measure);
		if (event->stacks && measure != MEASURE_DEFAULT && measure != MEASURE_PERIOD)
			count_stacks_again(tally, event);
	}
}

static void free_event(struct tally_event *event)
{
	if (event->stacks)
		tally_stacks_free(event->stacks);
	free(event->stacks);
	free(event->rows.items);
	free(event->calls.items);
	map_free(&event->rows_by_labels);
	map_free(&event->calls_by_rows);
	free(event);
}

void tally_drop_empty_events(struct sample_tally *tally)
{
	size_t kept = 0;

	for (size_t i = 0; i < tally->events.count; i++) {
		if (tally->events.items[i]->samples)
			tally->events.items[kept++] = tally->events.items[i];
		else
			free_event(tally->events.items[i]);
	}
	tally->events.count = kept;
}

bool tally_key_has_values(const struct sample_tally *tally, size_t key)
{
	for (size_t i = 0; i < tally->events.count; i++) {
		const struct tally_event *event = tally->events.items[i];

		for (size_t row = 0; row < event->rows.count; row++) {
			if (event->rows.items[row].labels[key])
				return true;
		}
	}
	return false;
}

void tally_warn_of_empty_keys(const struct sample_tally *tally, const struct notifier *notifier)
{
	if (!tally->events.count)
		return;
	sort_keys_warn_of_unknown_values(&tally->keys, &tally->value_keys, notifier);
	for (size_t key = 0; key < tally->keys.count; key++) {
		const char *name = tally->keys.items[key].name;

		if (!is_value_key(name) && !tally_key_has_values(tally, key))
			notify(notifier, "--sort: no sample has a value for '%s'", name);
	}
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
	for (size_t i = 0; i < tally->events.count; i++)
		free_event(tally->events.items[i]);
	free(tally->events.items);
	free(tally->frame_tuples.items);
	string_pool_free(&tally->labels);
	call_tree_free(&tally->tuples);
	value_keys_free(&tally->value_keys);
}

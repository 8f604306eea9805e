#include "host/output/diff/compare/comparison.h"

#include <math.h>

#include "base/sort.h"
#include "base/text.h"

struct row_sums {
	struct figure self;
	struct figure total;
	size_t last_stack; /* the number plus 1 of the last one counted in `total` */
};

/* One event while its rows are summed. */
struct event_sums {
	struct compared_event event;
	VECTOR(struct row_sums) rows; /* beside the event's */
	struct map rows_by_labels;    /* by two nodes of `tuples`: an index plus 1 */
	struct figure whole;
	struct figure cut;
};

struct summing {
	struct comparison *comparison;
	const struct sort_keys *keys;
	struct event_sums *events; /* by the numbers that the runs have for them */
	struct call_tree tuples;   /* of labels: a sample's, or a frame's */
	struct place_tuples *places;
	struct level_path path;
};

/* A place counts in one row, and in another too if it is an unmatched function. */
struct place_tuples {
	uint32_t usual;
	uint32_t unmatched;
	enum row_kind kind; /* of the usual row */
};

static uint32_t extend_tuple(struct summing *summing, uint32_t tuple, const char *label)
{
	return call_tree_child(&summing->tuples, tuple,
			       label ? 1 + string_pool_number(&summing->comparison->labels, label)
				     : 0);
}

static uint32_t frame_tuple(struct summing *summing, const struct frame *frame)
{
	uint32_t tuple = CALL_TREE_ROOT;
	struct label_buffer buffer;

	for (size_t i = 0; i < summing->keys->count; i++) {
		const struct sort_key_kind *kind = summing->keys->items[i].kind;

		tuple = extend_tuple(summing, tuple,
				     kind->of_frame ? kind->of_frame(frame, &buffer) : NULL);
	}
	return tuple;
}

static void label_places(struct summing *summing)
{
	const struct levels *levels = &summing->comparison->levels;
	bool by_symbol = sort_keys_find(summing->keys, "symbol");
	bool by_file = sort_keys_find(summing->keys, "file");

	summing->places = heap_zeroed(levels->place_count, sizeof(*summing->places));
	for (size_t i = 0; i < levels->place_count; i++) {
		struct level_place own = levels->places[i];
		struct place_tuples *tuples = &summing->places[i];

		tuples->usual = frame_tuple(summing, &own.frame);
		own.frame.function = &own.function;
		if (own.unmatched_label)
			own.function.label = own.unmatched_label;
		tuples->unmatched = frame_tuple(summing, &own.frame);
		if (tuples->unmatched != tuples->usual)
			tuples->kind = ROW_POOL;
		else if (by_symbol ? own.is_lump : by_file && !own.frame.file)
			tuples->kind = ROW_LUMP;
	}
}

static size_t find_row(struct summing *summing, uint32_t of_sample, uint32_t of_frame,
		       enum row_kind kind)
{
	struct event_sums *sums = &summing->events[summing->path.event];
	union map_value *slot = map_slot(&sums->rows_by_labels, of_sample, of_frame);

	if (slot->number)
		return (size_t)slot->number - 1;

	struct compared_row row = { .kind = kind, .number = (uint32_t)sums->rows.count };

	for (size_t i = summing->keys->count; i-- > 0;) {
		struct call_node last = summing->tuples.nodes.items[of_frame];

		row.labels[i] = last.key ? summing->comparison->labels.strings.items[last.key - 1]
					 : summing->path.read.labels[i];
		of_frame = last.parent;
	}
	*VECTOR_ADD(&sums->event.rows) = row;
	*VECTOR_ADD(&sums->rows) = (struct row_sums){ 0 };
	slot->number = sums->rows.count;
	return row.number;
}

static void count_in_row(struct summing *summing, size_t row, size_t number, bool innermost)
{
	const struct run_stack *stack = &summing->comparison->runs->stacks.items[number];
	struct event_sums *sums = &summing->events[summing->path.event];
	struct row_sums *sum = &sums->rows.items[row];

	if (innermost)
		figure_add(&sum->self, &sums->event.basis, stack->run, &stack->amount);
	if (sum->last_stack != number + 1)
		figure_add(&sum->total, &sums->event.basis, stack->run, &stack->amount);
	sum->last_stack = number + 1;
}

static void count_stack(struct summing *summing, size_t number)
{
	const struct run_stack *stack = &summing->comparison->runs->stacks.items[number];
	const struct level_path *path = &summing->path;
	struct event_sums *sums = &summing->events[path->event];
	uint32_t of_sample = CALL_TREE_ROOT;

	figure_add(&sums->whole, &sums->event.basis, stack->run, &stack->amount);
	if (stack->left_out)
		return;
	if (path->is_cut)
		figure_add(&sums->cut, &sums->event.basis, stack->run, &stack->amount);
	for (size_t i = 0; i < summing->keys->count; i++)
		of_sample = extend_tuple(summing, of_sample, path->read.labels[i]);
	for (size_t i = 0; i < path->frames.count - path->is_cut; i++) {
		uint32_t place = path->frames.items[i]->id;
		struct place_tuples tuples = summing->places[place];
		enum row_kind kind = tuples.kind;

		count_in_row(summing, find_row(summing, of_sample, tuples.usual, kind), number, !i);
		if (kind == ROW_POOL)
			count_in_row(summing,
				     find_row(summing, of_sample, tuples.unmatched, ROW_UNMATCHED),
				     number, !i);
	}
}

static bool read_sampled_path(struct summing *summing, size_t number)
{
	const struct run_set *runs = summing->comparison->runs;
	const struct run_stack *stack = &runs->stacks.items[number];

	return !runs->events.items[stack->event].is_wait &&
	       levels_read_path(&summing->comparison->levels, stack, &summing->path);
}

static void sum_rows(struct summing *summing)
{
	const struct run_set *runs = summing->comparison->runs;

	for (size_t i = 0; i < runs->stacks.count; i++) {
		if (read_sampled_path(summing, i))
			basis_add(&summing->events[summing->path.event].event.basis,
				  runs->stacks.items[i].run, &runs->stacks.items[i].amount);
	}
	for (size_t i = 0; i < runs->stacks.count; i++) {
		if (read_sampled_path(summing, i))
			count_stack(summing, i);
	}
}

static int rank_of(const struct compared_row *row)
{
	if (row->kind == ROW_UNMATCHED)
		return 3;
	return change_is_real(&row->self) ? 0 : change_is_real(&row->total) ? 1 : 2;
}

static int compare_rows(const void *left, const void *right)
{
	const struct compared_row *a = left, *b = right;
	double difference = rank_of(a) - rank_of(b);

	if (difference == 0 && rank_of(a) != 1)
		difference = fabs(b->self.points) - fabs(a->self.points);
	if (difference == 0)
		difference = fabs(b->total.points) - fabs(a->total.points);
	return difference != 0 ? (difference > 0) - (difference < 0)
			       : compare_u64(a->number, b->number);
}

void change_allow_for_cuts(struct share_change *change, const struct share_change *cut)
{
	change->noise += fabs(cut->points);
}

static void judge_rows(struct event_sums *sums, double risk)
{
	struct compared_event *event = &sums->event;
	const struct basis *basis = &event->basis;
	struct basis absolute = *basis, relative = *basis;
	double total_shares = 0;

	absolute.absolute = true;
	relative.absolute = false;
	event->whole = figure_change(&sums->whole, &absolute, risk);
	event->cut = figure_change(&sums->cut, &relative, risk);
	for (size_t i = 0; i < sums->rows.count; i++)
		total_shares += figure_mean_share(&sums->rows.items[i].total, basis);
	for (size_t i = 0; i < sums->rows.count; i++) {
		const struct row_sums *sum = &sums->rows.items[i];
		struct compared_row *row = &event->rows.items[i];
		double total_part = figure_mean_share(&sum->total, basis) / fmax(total_shares, 1);

		row->self = figure_change(&sum->self, basis,
					  risk * figure_mean_share(&sum->self, basis));
		row->total = figure_change(&sum->total, basis, risk * total_part);

		double total_noise = row->total.noise;

		change_allow_for_cuts(&row->total, &event->cut);
		row->self_samples[BEFORE] = sum->self.sides[BEFORE].samples;
		row->self_samples[AFTER] = sum->self.sides[AFTER].samples;
		row->is_new = !sum->total.sides[BEFORE].samples;
		if (row->kind == ROW_UNMATCHED)
			row->self.noise = row->total.noise = INFINITY;
		else
			event->detectable =
				fmax(fmax(event->detectable, total_noise),
				     row->self_samples[BEFORE] || row->self_samples[AFTER]
					     ? row->self.noise
					     : 0);
	}
	qsort(event->rows.items, event->rows.count, sizeof(*event->rows.items), compare_rows);
}

static void note_doubts(struct comparison *comparison, const struct compared_event *event)
{
	if (change_is_real(&event->cut))
		sentences_add(&comparison->notes,
			      "%.0f%% of the stacks of %s are cut before and %.0f%% after, which "
			      "widens the noise of changes with callees.",
			      event->cut.shares[BEFORE], event->name, event->cut.shares[AFTER]);
	for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
		if (event->basis.sides[side].weight <= 0)
			sentences_add(&comparison->notes,
				      "%s has no samples %s, so it is not compared.", event->name,
				      side_name(side));
	}
}

void comparison_make(struct comparison *comparison, const struct run_set *runs, bool absolute)
{
	struct summing summing = { .comparison = comparison, .keys = runs->keys };
	double compared = 0;

	*comparison = (struct comparison){ .runs = runs, .absolute = absolute };
	levels_find(&comparison->levels, runs, &comparison->notes);
	label_places(&summing);
	summing.events = heap_zeroed(runs->events.count + 1, sizeof(*summing.events));
	for (size_t i = 0; i < runs->events.count; i++) {
		summing.events[i].event.name = runs->events.items[i].name;
		summing.events[i].event.pairing = &comparison->levels.pairings[i];
		basis_start(&summing.events[i].event.basis, &runs->counts, absolute);
	}
	sum_rows(&summing);
	for (size_t i = 0; i < runs->events.count; i++)
		compared += basis_has_both_sides(&summing.events[i].event.basis);
	for (struct event_sums *sums = summing.events; sums < summing.events + runs->events.count;
	     sums++) {
		if (sums->rows.count) {
			judge_rows(sums, NOISE_RISK / fmax(compared, 1));
			note_doubts(comparison, &sums->event);
			*VECTOR_ADD(&comparison->events) = sums->event;
		} else {
			basis_free(&sums->event.basis);
		}
		free(sums->rows.items);
		map_free(&sums->rows_by_labels);
	}
	free(summing.events);
	free(summing.places);
	call_tree_free(&summing.tuples);
	level_path_free(&summing.path);
}

void comparison_free(struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->events.count; i++) {
		basis_free(&comparison->events.items[i].basis);
		free(comparison->events.items[i].rows.items);
	}
	free(comparison->events.items);
	levels_free(&comparison->levels);
	string_pool_free(&comparison->notes.pool);
	string_pool_free(&comparison->labels);
}

const char *comparison_row_name(const struct comparison *comparison, const struct compared_row *row,
				struct label_buffer *buffer)
{
	size_t used = 0;

	for (size_t i = 0; i < comparison->runs->keys->count; i++) {
		text_format(buffer->text + used, sizeof(buffer->text) - used, "%s%s", i ? " " : "",
			    row->labels[i] ? row->labels[i] : "-");
		used = strlen(buffer->text);
	}
	return buffer->text;
}

/* What grew and what shrank, as a table. */
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "host/output/diff/diff.h"
#include "host/output/diff/event_matching.h"
#include "host/output/table/tally.h"

struct diff_table {
	const struct output_context *context;
	const struct diff_settings *settings;
	struct event_matching matching;
	struct sample_tally tally;	   /* of both inputs */
	VECTOR(struct tally_event) before; /* copies of its events, with their rows alone */
};

struct row_change {
	const char *labels[MAX_SORT_KEYS];
	double before; /* these four in percent */
	double after;
	double self;
	double total;
	uint64_t samples_before;
	uint64_t samples_after;
};

#define FIELD(name) offsetof(struct row_change, name)

static const struct column figure_columns[] = {
	{ "self_change", "Change", COLUMN_CHANGE, FIELD(self) },
	{ "before_percent", "Before", COLUMN_PERCENT, FIELD(before) },
	{ "after_percent", "After", COLUMN_PERCENT, FIELD(after) },
	{ "before_samples", "Samples", COLUMN_COUNT, FIELD(samples_before) },
	{ "after_samples", "Now", COLUMN_COUNT, FIELD(samples_after) },
	{ "total_change", "With callees", COLUMN_CHANGE, FIELD(total) },
	{ 0 },
};

static int compare_changes(const void *left, const void *right)
{
	const struct row_change *a = left, *b = right;
	double difference = fabs(b->self) - fabs(a->self);

	if (difference == 0)
		difference = fabs(b->total) - fabs(a->total);
	return (difference > 0) - (difference < 0);
}

static struct row_change *list_changes(const struct tally_event *before,
				       const struct tally_event *both, bool absolute)
{
	struct row_change *changes = heap_zeroed(both->rows.count + 1, sizeof(*changes));
	uint64_t weight_after = both->weight - before->weight;
	uint64_t whole_after = absolute && before->weight ? before->weight : weight_after;

	for (size_t i = 0; i < both->rows.count; i++) {
		const struct tally_row *sum = &both->rows.items[i];
		struct tally_row first =
			i < before->rows.count ? before->rows.items[i] : (struct tally_row){ 0 };
		struct row_change *change = &changes[i];

		memcpy(change->labels, sum->labels, sizeof(change->labels));
		change->before = percent_of(first.self, before->weight);
		change->after = percent_of(sum->self - first.self, whole_after);
		change->self = change->after - change->before;
		change->total = percent_of(sum->total - first.total, whole_after) -
				percent_of(first.total, before->weight);
		change->samples_before = first.self_samples;
		change->samples_after = sum->self_samples - first.self_samples;
	}
	qsort(changes, both->rows.count, sizeof(*changes), compare_changes);
	return changes;
}

static void show_event(struct diff_table *diff, struct view *view, size_t index)
{
	const struct tally_event *both = diff->tally.events.items[index];
	struct tally_event before =
		index < diff->before.count ? diff->before.items[index] : (struct tally_event){ 0 };
	struct row_change *changes = list_changes(&before, both, diff->settings->absolute);
	struct column columns[MAX_COLUMNS + 1];
	struct table table = { .key = "rows",
			       .columns = columns,
			       .rows = changes,
			       .count = both->rows.count,
			       .row_size = sizeof(*changes) };

	sort_keys_columns(&diff->tally.keys, figure_columns, FIELD(labels), columns);
	if (view->as_json) {
		json_begin_object(&view->json, NULL);
		json_text(&view->json, "name", both->name);
		json_unsigned(&view->json, "before_samples", before.samples);
		json_unsigned(&view->json, "after_samples", both->samples - before.samples);
	}
	view_heading(view, "%s: %" PRIu64 " samples before, %" PRIu64 " after", both->name,
		     before.samples, both->samples - before.samples);
	view_line(view, diff->settings->absolute
				? "Percentages are of the first recording's total."
				: "Percentages are of each recording's own total.");
	table_show(view, &table);
	if (view->as_json)
		json_end_object(&view->json);
	free(changes);
}

static void *diff_table_create(const struct output_context *context, struct error *err)
{
	struct diff_table *diff = HEAP_NEW(struct diff_table);

	(void)err;
	diff->context = context;
	diff->settings = context->settings;
	diff->tally.keys = diff->settings->keys;
	return diff;
}

static int diff_table_add(void *state, const struct resolved *resolved, struct error *err)
{
	struct diff_table *diff = state;
	struct resolved paired = event_matching_apply(&diff->matching, diff->context, resolved);

	(void)err;
	tally_add(&diff->tally, &paired);
	return 0;
}

static int diff_table_end_input(void *state, struct error *err)
{
	struct diff_table *diff = state;

	(void)err;
	if (diff->matching.inputs_ended++)
		return 0;
	for (size_t i = 0; i < diff->tally.events.count; i++) {
		struct tally_event copy = *diff->tally.events.items[i];

		copy.rows.items = tally_copy_rows(&copy);
		*VECTOR_ADD(&diff->before) = copy;
	}
	return 0;
}

static int diff_table_finish(void *state, struct error *err)
{
	struct diff_table *diff = state;
	struct view view;

	(void)err;
	view_start(&view, diff->context->out, &diff->settings->view);
	if (!diff->tally.events.count)
		view_line(&view, "Neither recording has samples.");
	view_begin_list(&view, "events");
	for (size_t i = 0; i < diff->tally.events.count; i++)
		show_event(diff, &view, i);
	view_end_list(&view);
	view_finish(&view);
	for (size_t i = 0; i < diff->before.count; i++)
		free(diff->before.items[i].rows.items);
	free(diff->before.items);
	tally_free(&diff->tally);
	free(diff);
	return 0;
}

const struct output_format diff_table_format = {
	.name = "diff",
	.create = diff_table_create,
	.add = diff_table_add,
	.end_input = diff_table_end_input,
	.finish = diff_table_finish,
};

#include "host/output/table/hot_table.h"

#include <inttypes.h>

#include "base/units.h"

#define PLAIN_ROWS 20
#define LINES_AROUND_ROWS 5 /* two gaps, a heading, the titles and "and N more" */

#define FIELD(name) offsetof(struct tally_row, name)

const struct column hot_columns[] = {
	{ "self_percent", "Self", COLUMN_SHARE, FIELD(self) },
	{ "total_percent", "Total", COLUMN_SHARE, FIELD(total) },
	{ "self_samples", "Samples", COLUMN_COUNT, FIELD(self_samples) },
	{ 0 },
};

void hot_table_add(struct hot_table *table, const struct resolved *resolved)
{
	table->lost += resolved_lost_records(resolved);
	if (resolved->type != RESOLVED_SAMPLE)
		return;
	if (!table->samples++)
		table->first_time = resolved->time;
	table->last_time = max_u64(table->last_time, resolved->time);
	tally_add(&table->tally, resolved);
}

static void show_event(const struct sample_tally *tally, const struct tally_event *event,
		       struct view *view)
{
	struct tally_row *rows = tally_sorted_rows(event, false);
	struct column columns[MAX_COLUMNS + 1];
	struct table table = { .columns = columns,
			       .rows = rows,
			       .count = event->rows.count,
			       .row_size = sizeof(*rows),
			       .whole = event->weight };

	sort_keys_columns(&tally->keys, hot_columns, FIELD(labels), columns);
	view_heading(view, "%s: %" PRIu64 " samples", event->name, event->samples);
	table_show(view, &table);
	free(rows);
}

struct label_buffer hot_table_summary(const struct hot_table *table)
{
	struct label_buffer summary;
	char left_out[64] = "";

	if (table->left_out)
		text_format(left_out, sizeof(left_out), ", %" PRIu64 " left out in pauses",
			    table->left_out);
	text_format(summary.text, sizeof(summary.text),
		    "%" PRIu64 " samples in %s, %" PRIu64 " lost%s", table->samples,
		    format_duration(table->last_time - table->first_time).text, table->lost,
		    left_out);
	return summary;
}

void hot_table_show(const struct hot_table *table, struct view *view)
{
	size_t events = table->tally.events.count;

	view_line(view, "%s", hot_table_summary(table).text);
	if (events && view->height != SIZE_MAX) {
		size_t lines = (max_u64(view->height, 2) - 2) / events;

		view->limit = max_u64(lines, LINES_AROUND_ROWS + 1) - LINES_AROUND_ROWS;
	} else if (view->limit == SIZE_MAX) {
		view->limit = PLAIN_ROWS;
	}
	for (size_t i = 0; i < events; i++)
		show_event(&table->tally, table->tally.events.items[i], view);
}

/* Rounds down, so that a weight reaches zero and no row outweighs its event. */
uint64_t hot_weight_faded(uint64_t weight)
{
	return weight - weight / 4 - (weight % 4 != 0);
}

void hot_tally_fade(struct sample_tally *tally)
{
	for (size_t i = 0; i < tally->events.count; i++) {
		struct tally_event *event = tally->events.items[i];

		event->weight = hot_weight_faded(event->weight);
		for (size_t row = 0; row < event->rows.count; row++) {
			event->rows.items[row].self = hot_weight_faded(event->rows.items[row].self);
			event->rows.items[row].total =
				hot_weight_faded(event->rows.items[row].total);
		}
		for (size_t call = 0; call < event->calls.count; call++)
			event->calls.items[call].weight =
				hot_weight_faded(event->calls.items[call].weight);
	}
}

bool hot_labels_equal(const char *a, const char *b)
{
	return a && b ? text_equal(a, b) : a == b;
}

#include "host/output/table/hot_table.h"

#include <inttypes.h>

#include "base/units.h"

#define PLAIN_ROWS 20
#define LINES_AROUND_ROWS 5 /* two gaps, a heading, the titles and "and N more" */

#define FIELD(name) offsetof(struct tally_row, name)

static const struct column figure_columns[] = {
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

	sort_keys_columns(&tally->keys, figure_columns, FIELD(labels), columns);
	view_heading(view, "%s: %" PRIu64 " samples", event->name, event->samples);
	table_show(view, &table);
	free(rows);
}

void hot_table_show(const struct hot_table *table, struct view *view, const char *hint)
{
	size_t events = table->tally.events.count;

	view_line(view, "%" PRIu64 " samples in %s, %" PRIu64 " lost%s", table->samples,
		  format_duration(table->last_time - table->first_time).text, table->lost, hint);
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
static uint64_t faded(uint64_t weight)
{
	return weight - weight / 4 - (weight % 4 != 0);
}

void hot_table_fade(struct hot_table *table)
{
	for (size_t i = 0; i < table->tally.events.count; i++) {
		struct tally_event *event = table->tally.events.items[i];

		event->weight = faded(event->weight);
		for (size_t row = 0; row < event->rows.count; row++) {
			event->rows.items[row].self = faded(event->rows.items[row].self);
			event->rows.items[row].total = faded(event->rows.items[row].total);
		}
	}
}

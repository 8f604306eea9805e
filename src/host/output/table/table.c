#include "host/output/table/table.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"
#include "host/output/common/safe_text.h"
#include "host/output/common/value_sums.h"

#define LEAST_TEXT_WIDTH 6
#define MOST_PADDING 60 /* one long name is no reason to push every row's next column away */

struct cell {
	const char *text;
	enum style style;
	struct amount_text buffer;
};

static bool is_text(const struct column *column)
{
	return column->type == COLUMN_TEXT || column->type == COLUMN_SOURCE;
}

static const void *row_at(const struct table *table, size_t index)
{
	return (const char *)table->rows + index * table->row_size;
}

static const void *field_of(const struct column *column, const void *row)
{
	return (const char *)row + column->offset;
}

static double percent_in(const struct table *table, const struct column *column, const void *field)
{
	if (column->type == COLUMN_SHARE)
		return percent_of(*(const uint64_t *)field, table->whole);
	return *(const double *)field;
}

static void format_percent(struct cell *cell, double percent)
{
	text_format(cell->buffer.text, sizeof(cell->buffer.text), "%.2f%%", percent);
	cell->style = percent >= 10 ? STYLE_RED : percent >= 2 ? STYLE_YELLOW : STYLE_PLAIN;
}

static void format_change(struct cell *cell, const struct change_cell *change)
{
	text_format(cell->buffer.text, sizeof(cell->buffer.text), "%s%+.2f%%",
		    change->doubt ? change->doubt : "", change->percent);
	cell->style = change->doubt ? STYLE_DIM : change->percent > 0 ? STYLE_RED : STYLE_GREEN;
}

/* A NULL row stands for the titles. */
static void format_cell(const struct table *table, const struct column *column, const void *row,
			struct cell *cell)
{
	cell->style = row ? STYLE_PLAIN : STYLE_DIM;
	cell->text = row ? cell->buffer.text : column->title;
	if (!row)
		return;

	const void *field = field_of(column, row);

	switch (column->type) {
	case COLUMN_COUNT:
		text_format(cell->buffer.text, sizeof(cell->buffer.text), "%" PRIu64,
			    *(const uint64_t *)field);
		break;
	case COLUMN_DURATION:
		text_copy(cell->buffer.text, sizeof(cell->buffer.text),
			  format_duration(*(const uint64_t *)field).text);
		break;
	case COLUMN_WEIGHT:
		cell->buffer = format_weight(*(const uint64_t *)field, table->unit);
		break;
	case COLUMN_SHARE:
	case COLUMN_PERCENT:
		format_percent(cell, percent_in(table, column, field));
		if (table->plain_shares)
			cell->style = STYLE_PLAIN;
		break;
	case COLUMN_CHANGE:
		format_change(cell, field);
		break;
	case COLUMN_TEXT:
	case COLUMN_NUMERAL:
	case COLUMN_SOURCE:
		cell->text = *(const char *const *)field ? *(const char *const *)field : "-";
		break;
	}
}

static size_t measure_column(const struct table *table, const struct column *column, size_t count)
{
	size_t width = safe_text_length(column->title);

	for (size_t i = 0; i < count; i++) {
		struct cell cell;

		format_cell(table, column, row_at(table, i), &cell);

		char *safe = safe_text(cell.text);

		width = max_u64(width, safe_text_length(safe));
		free(safe);
	}
	return width;
}

/* Takes from the widest text column until a line fits. A column that is not shown has width 0. */
static void fit_columns(const struct view *view, const struct table *table, size_t count,
			size_t *widths)
{
	const struct column *columns = table->columns;
	size_t total = 0;

	for (size_t i = 0; columns[i].key; i++) {
		widths[i] = columns[i].title ? measure_column(table, &columns[i], count) : 0;
		widths[i] =
			min_u64(widths[i], view->width == SIZE_MAX ? MOST_PADDING : view->width);
		total += widths[i] ? widths[i] + COLUMN_GAP : 0;
	}
	for (; total > view->width; total--) {
		size_t *widest = NULL;

		for (size_t i = 0; columns[i].key; i++) {
			if (is_text(&columns[i]) &&
			    widths[i] > (widest ? *widest : LEAST_TEXT_WIDTH))
				widest = &widths[i];
		}
		if (!widest)
			break;
		--*widest;
	}
}

static void print_row(struct view *view, const struct table *table, const size_t *widths,
		      const void *row)
{
	size_t owed = 0; /* padding, printed only if something follows */

	for (size_t i = 0; table->columns[i].key; i++) {
		bool left_aligned = is_text(&table->columns[i]);
		struct cell cell;

		if (!widths[i])
			continue;
		format_cell(table, &table->columns[i], row, &cell);
		if (!left_aligned)
			owed += widths[i] - min_u64(strlen(cell.text), widths[i]);
		print_spaces(view->out, owed + COLUMN_GAP);
		if (cell.style)
			view_style(view, cell.style);

		size_t length = view_print_cut(view, cell.text,
					       view->width == SIZE_MAX ? SIZE_MAX : widths[i]);

		if (cell.style)
			view_style(view, STYLE_PLAIN);
		owed = left_aligned ? widths[i] - min_u64(length, widths[i]) : 0;
	}
	print_char(view->out, '\n');
}

/* As in perf, a '.' stands in for the separator within a name. The titles are a comment. */
static void print_separated_row(struct view *view, const struct table *table, const void *row)
{
	const char *separator = view->options.separator, *before = row ? "" : "# ";

	for (const struct column *column = table->columns; column->key; column++) {
		struct cell cell;

		if (!column->title)
			continue;
		format_cell(table, column, row, &cell);

		char *safe = safe_text(cell.text);

		for (char *found = safe; (found = strstr(found, separator));)
			*found = '.';
		print_text(view->out, before);
		print_text(view->out, safe);
		before = separator;
		free(safe);
	}
	print_char(view->out, '\n');
}

static void print_table(struct view *view, const struct table *table, size_t count)
{
	size_t widths[MAX_COLUMNS] = { 0 };

	fit_columns(view, table, count, widths);
	view_gap(view);
	for (size_t line = view->options.quiet; line <= count; line++) {
		const void *row = line ? row_at(table, line - 1) : NULL;

		if (view->options.separator)
			print_separated_row(view, table, row);
		else
			print_row(view, table, widths, row);
	}
	view->started = true;
	if (count < table->count)
		view_line(view, "  and %zu more", table->count - count);
}

/* A key that does not apply is left out, so the module that lacks lines has a key of its own. */
static void put_source(struct json *json, const char *key, const char *label)
{
	const char *module = label ? text_after(label, NO_LINES_PREFIX) : NULL;
	char missing[32];

	if (!module || !text_ends_with(module, "]")) {
		json_text(json, key, label);
		return;
	}
	text_format(missing, sizeof(missing), "%s_missing_in", key);
	json_text_bytes(json, missing, module, strlen(module) - 1);
}

static void put_cell(struct json *json, const struct table *table, const struct column *column,
		     const void *field)
{
	switch (column->type) {
	case COLUMN_COUNT:
	case COLUMN_DURATION:
		json_unsigned(json, column->key, *(const uint64_t *)field);
		break;
	case COLUMN_SHARE:
	case COLUMN_PERCENT:
	case COLUMN_CHANGE:
		json_key(json, column->key);
		print_format(json->out, "%.4f", percent_in(table, column, field));
		break;
	case COLUMN_TEXT:
		json_text(json, column->key, *(const char *const *)field);
		break;
	case COLUMN_SOURCE:
		put_source(json, column->key, *(const char *const *)field);
		break;
	case COLUMN_WEIGHT:
		json_key(json, column->key);
		print_text(json->out, format_weight(*(const uint64_t *)field, table->unit).text);
		break;
	case COLUMN_NUMERAL:
		if (*(const char *const *)field)
			json_signed(json, column->key,
				    strtoll(*(const char *const *)field, NULL, 10));
		break;
	}
}

static void put_row(struct view *view, const struct table *table, const void *row)
{
	for (const struct column *column = table->columns; column->key; column++)
		put_cell(&view->json, table, column, field_of(column, row));
}

size_t table_shown_count(const struct view *view, const struct table *table)
{
	const struct column *ranked = &table->columns[table->ranked_by];
	size_t count = min_size(table->count, view->limit);

	if (table->is_trimmed)
		return table->count;
	while ((ranked->type == COLUMN_SHARE || ranked->type == COLUMN_PERCENT) && count &&
	       percent_in(table, ranked, field_of(ranked, row_at(table, count - 1))) <
		       view->options.least_percent)
		count--;
	return count;
}

size_t table_width(const struct view *view, const struct table *table)
{
	size_t count = table_shown_count(view, table), width = 0;

	for (const struct column *column = table->columns; column->key; column++)
		width += column->title ? COLUMN_GAP + measure_column(table, column, count) : 0;
	return width;
}

void table_show(struct view *view, const struct table *table)
{
	size_t count = table_shown_count(view, table);

	if (!view->as_json) {
		print_table(view, table, count);
		return;
	}
	json_begin_array(&view->json, table->key);
	for (size_t i = 0; i < count; i++) {
		json_begin_object(&view->json, NULL);
		put_row(view, table, row_at(table, i));
		if (table->put_details)
			table->put_details(view, row_at(table, i), table->context);
		json_end_object(&view->json);
	}
	json_end_array(&view->json);
}

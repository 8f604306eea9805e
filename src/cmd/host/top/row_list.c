#include "cmd/host/top/row_list.h"

#include "base/sort.h"
#include "host/output/table/hot_table.h"

#define FIELD(name) offsetof(struct listed_row, name)

static const struct column call_columns[] = {
	{ "relation", " ", COLUMN_TEXT, FIELD(relation_name) },
	{ "percent", "Total", COLUMN_SHARE, FIELD(figures.total) },
	{ "samples", "Samples", COLUMN_COUNT, FIELD(figures.total_samples) },
	{ 0 },
};

_Static_assert(FIELD(figures) == 0, "the hot table's columns must fit a listed row");

void row_name_free(struct row_name *name)
{
	for (size_t i = 0; i < MAX_SORT_KEYS; i++)
		free(name->labels[i]);
	*name = (struct row_name){ 0 };
}

void row_name_set(struct row_name *name, const struct listed_row *row)
{
	row_name_free(name);
	for (size_t i = 0; i < MAX_SORT_KEYS; i++)
		name->labels[i] = row->figures.labels[i] ? heap_text(row->figures.labels[i]) : NULL;
	name->relation = row->relation;
}

static bool has_name(const struct tally_row *row, const struct row_name *name, size_t key_count)
{
	for (size_t i = 0; i < key_count; i++) {
		if (!hot_labels_equal(row->labels[i], name->labels[i]))
			return false;
	}
	return true;
}

/* Empties the list. Gives the event, or NULL if it has no samples. */
static const struct tally_event *start(struct row_list *list, const struct sample_tally *tally,
				       const char *name)
{
	list->rows.count = list->whole = list->samples = 0;
	list->keys = &tally->keys;
	for (size_t i = 0; name && i < tally->events.count; i++) {
		const struct tally_event *event = tally->events.items[i];

		if (!text_equal(event->name, name))
			continue;
		list->whole = event->weight;
		list->samples = event->samples;
		return event;
	}
	return NULL;
}

void row_list_of_rows(struct row_list *list, const struct sample_tally *tally, const char *event,
		      const struct row_name *within, size_t key_count)
{
	const struct tally_event *found = start(list, tally, event);
	struct tally_row *rows = found ? tally_sorted_rows(found, false) : NULL;

	for (size_t i = 0; found && i < found->rows.count; i++) {
		if (has_name(&rows[i], within, key_count))
			*VECTOR_ADD(&list->rows) = (struct listed_row){ .figures = rows[i] };
	}
	free(rows);
}

static int compare_calls(const void *left, const void *right)
{
	const struct listed_row *a = left, *b = right;

	if (a->relation != b->relation)
		return compare_u64(a->relation, b->relation);
	if (a->figures.total != b->figures.total)
		return compare_u64(b->figures.total, a->figures.total);
	return compare_u64(a->figures.index, b->figures.index);
}

void row_list_of_calls(struct row_list *list, const struct sample_tally *tally, const char *event,
		       const struct row_name *subject)
{
	const struct tally_event *found = start(list, tally, event);
	size_t own = 0;

	while (found && own < found->rows.count &&
	       !has_name(&found->rows.items[own], subject, tally->keys.count))
		own++;
	if (!found || own == found->rows.count)
		return;
	*VECTOR_ADD(&list->rows) =
		(struct listed_row){ found->rows.items[own], RELATION_ITSELF, "itself" };
	for (size_t i = 0; i < found->calls.count; i++) {
		const struct tally_call *call = &found->calls.items[i];
		struct listed_row row;

		if (call->callee == own)
			row = (struct listed_row){ found->rows.items[call->caller], RELATION_CALLER,
						   "caller" };
		else if (call->caller == own)
			row = (struct listed_row){ found->rows.items[call->callee], RELATION_CALLEE,
						   "callee" };
		else
			continue;
		row.figures.total = call->weight;
		row.figures.total_samples = call->samples;
		*VECTOR_ADD(&list->rows) = row;
	}
	qsort(list->rows.items, list->rows.count, sizeof(struct listed_row), compare_calls);
}

size_t row_list_find(const struct row_list *list, const struct row_name *name)
{
	for (size_t i = 0; i < list->rows.count; i++) {
		const struct listed_row *row = &list->rows.items[i];

		if (row->relation == name->relation &&
		    has_name(&row->figures, name, list->keys->count))
			return i;
	}
	return SIZE_MAX;
}

void row_list_print(const struct row_list *list, struct view *view, size_t first, size_t count)
{
	if (first >= list->rows.count)
		return;

	struct column columns[MAX_COLUMNS + 1];
	struct table table = { .columns = columns,
			       .rows = list->rows.items + first,
			       .count = min_size(count, list->rows.count - first),
			       .row_size = sizeof(struct listed_row),
			       .whole = list->whole };

	sort_keys_columns(list->keys, list->rows.items[0].relation ? call_columns : hot_columns,
			  FIELD(figures.labels), columns);
	table_show(view, &table);
}

#include "host/output/report/stack_lists.h"

#include <inttypes.h>

#include "base/sort.h"
#include "host/output/common/safe_text.h"
#include "host/output/report/tree_drawing.h"

#define FLAT_INDENT 16

/* A stack, by the row of its outermost frame. */
struct listed_stack {
	uint64_t weight;
	uint32_t row;
};

struct lists {
	struct view *view;
	const struct report_settings *settings;
	const struct tree *tree;
	uint64_t whole;
	uint64_t hidden;
	VECTOR(struct listed_stack) stacks;
	VECTOR(uint32_t) frames; /* of one stack, outermost first */
};

static int compare_stacks(const void *left, const void *right)
{
	const struct listed_stack *a = left, *b = right;

	return a->weight != b->weight ? compare_u64(b->weight, a->weight)
				      : compare_u64(a->row, b->row);
}

/*
 * `separator` is that of a folded stack, or NULL. Other programs read those and merge frames by
 * name, so they have no marks but for a cut, and a '.' for the separator within a name.
 */
static void print_name(const struct lists *lists, const struct tree_row *row, const char *separator)
{
	char *name = tree_row_name(lists->tree, row, !separator && row->is_top),
	     *safe = safe_text(name);
	struct label_buffer marks = tree_row_marks(lists->tree, row);

	if (separator && row->kind != ROW_CUT)
		marks.text[0] = '\0';
	for (char *found = safe; separator && (found = strstr(found, separator));)
		*found = '.';
	print_format(lists->view->out, "%.30000s%s%s", safe, safe[0] && marks.text[0] ? " " : "",
		     marks.text);
	free(safe);
	free(name);
}

static void print_figure(const struct lists *lists, const struct tree_row *row)
{
	struct printer *out = lists->view->out;

	if (lists->settings->tree.figure == FIGURE_COUNT)
		print_decimal(out, row->self_samples, 0, ' ');
	else if (lists->settings->tree.figure == FIGURE_PERIOD)
		print_text(out,
			   format_weight(row->self, lists->tree->request.event->stacks->unit).text);
	else
		print_format(out, "%.2f%%", percent_of(row->self, lists->whole));
}

static void print_stack(struct lists *lists, uint32_t outermost)
{
	const struct tree_row *rows = lists->tree->rows.items;
	const char *separator =
		lists->view->options.separator ? lists->view->options.separator : ";";
	bool flat = lists->settings->tree.style == TREE_FLAT;
	bool callers_first = lists->settings->tree.direction == TREE_CALLEES;
	struct printer *out = lists->view->out;

	lists->frames.count = 0;
	for (uint32_t row = outermost; row != NO_PARENT && rows[row].kind != ROW_GROUP;
	     row = rows[row].parent)
		*VECTOR_ADD(&lists->frames) = row;
	print_spaces(out, flat ? FLAT_INDENT - 4 : 0);
	print_figure(lists, &rows[outermost]);
	for (size_t i = 0, count = lists->frames.count; i < count; i++) {
		print_text(out, flat ? "\n" : i ? separator : " ");
		print_spaces(out, flat ? FLAT_INDENT : 0);
		print_name(lists, &rows[lists->frames.items[callers_first ? i : count - 1 - i]],
			   flat ? NULL : separator);
	}
	print_char(out, '\n');
}

static void print_entry(struct lists *lists, const struct tree_row *entry)
{
	struct printer *out = lists->view->out;

	print_format(out, "  %6.2f%%  %7" PRIu64 "  ", percent_of(entry->weight, lists->whole),
		     entry->samples);
	if (entry->parent != NO_PARENT) {
		print_name(lists, &lists->tree->rows.items[entry->parent], NULL);
		print_spaces(out, 2);
	}
	print_name(lists, entry, NULL);
	print_char(out, '\n');
}

/* Prints the row at `first` with the stacks below it, and gives the index after those. */
static size_t print_list(struct lists *lists, size_t first, size_t limit)
{
	const struct tree *tree = lists->tree;
	const struct tree_row *rows = tree->rows.items;
	size_t end = first;

	lists->stacks.count = 0;
	for (; end < tree->rows.count && (end == first || rows[end].depth > rows[first].depth);
	     end++) {
		if (rows[end].self_samples)
			*VECTOR_ADD(&lists->stacks) =
				(struct listed_stack){ rows[end].self, (uint32_t)end };
	}
	if (lists->stacks.count)
		qsort(lists->stacks.items, lists->stacks.count, sizeof(struct listed_stack),
		      compare_stacks);
	print_entry(lists, &rows[first]);
	for (size_t i = 0; i < lists->stacks.count; i++) {
		const struct listed_stack *stack = &lists->stacks.items[i];

		if (i < limit && percent_of(stack->weight, lists->whole) >= tree->request.threshold)
			print_stack(lists, stack->row);
		else
			lists->hidden += stack->weight;
	}
	return end;
}

void stack_lists_print(struct view *view, const struct report_settings *settings,
		       const struct tree *tree, size_t limit)
{
	struct lists lists = { .view = view,
			       .settings = settings,
			       .tree = tree,
			       .whole = tally_whole(tree->request.event),
			       .hidden = tree->hidden };

	view_gap(view);
	for (size_t index = 0; index < tree->rows.count;) {
		/* As in perf, each list is for one row of the keys that were asked for. */
		if (tree->rows.items[index].kind == ROW_GROUP && !settings->adds_symbols)
			index++;
		else
			index = print_list(&lists, index, limit);
	}
	view->started = true;
	if (lists.hidden)
		view_line(view,
			  "Hidden: stacks below %g%%, or beyond a limit; see --percent-limit and "
			  "--limit",
			  tree->request.threshold);
	if (lists.hidden && tree->request.tops != TOPS_ANYWHERE)
		view_line(view, "%.2f%% is in hidden stacks",
			  percent_of(lists.hidden, lists.whole));
	free(lists.stacks.items);
	free(lists.frames.items);
}

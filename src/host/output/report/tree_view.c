#include "host/output/report/tree_view.h"

#include <inttypes.h>

#include "host/output/report/event_summary.h"
#include "host/output/report/stack_lists.h"
#include "host/output/report/tree_drawing.h"

/* A tree for every function would repeat each stack for each of its frames. */
#define USUAL_OVERLAPPING_TOPS 25

#define FIELD(name) offsetof(struct tree_row, name)

static struct tree_request make_request(const struct view *view,
					const struct report_settings *settings, const bool *named)
{
	const struct tree_options *options = &settings->tree;
	bool lists = tree_lists_stacks(options) && !view->as_json;
	struct tree_request request = {
		.toward_callers = lists || options->direction == TREE_CALLERS,
		.is_top = named,
		.keeps_recursion = lists,
		.threshold = options->threshold,
		.top_limit = view->limit,
		.branch_limit = view->limit,
	};

	if (named || (request.toward_callers && settings->by_total))
		request.tops = TOPS_ANYWHERE;
	else
		request.tops = request.toward_callers ? TOPS_INNERMOST : TOPS_OUTERMOST;
	if (request.tops == TOPS_ANYWHERE && !view->options.limit)
		request.top_limit = USUAL_OVERLAPPING_TOPS;
	if (options->branch_limit)
		request.branch_limit = (size_t)min_u64(options->branch_limit, SIZE_MAX);
	return request;
}

static void list_figures(const struct report_settings *settings, const struct tree *tree,
			 struct column *out)
{
	bool callees = !tree->request.toward_callers;
	struct column weight = event_weight_column(settings, "weight", FIELD(weight));

	if (settings->tree.style == TREE_FRACTAL)
		*out++ = (struct column){ "parent_percent", "Of parent", COLUMN_PERCENT,
					  FIELD(parent_percent) };
	*out++ = (struct column){ "percent", callees ? "Total" : "Share", COLUMN_SHARE,
				  FIELD(weight) };
	if (callees)
		*out++ = (struct column){ "self_percent", "Self", COLUMN_SHARE, FIELD(self) };
	*out++ = (struct column){ "samples", "Samples", COLUMN_COUNT, FIELD(samples) };
	if (!settings->weight.measure && settings->show_periods)
		weight.title = "Period";
	*out++ = weight;
	if (callees) {
		*out++ = (struct column){ "self_samples", NULL, COLUMN_COUNT, FIELD(self_samples) };
		*out++ = (struct column){ "self_weight", NULL, weight.type, FIELD(self) };
	}
	*out = (struct column){ 0 };
}

static void put_mark(struct json *json, const struct tree_row *row, unsigned mark, const char *key,
		     const char *partly_key)
{
	if (row->some_marks & mark)
		json_bool(json, row->all_marks & mark ? key : partly_key, true);
}

static void put_details(struct view *view, const void *shown, void *context)
{
	const struct tree_row *row = shown;
	const struct tree *tree = context;
	struct json *json = &view->json;

	if (row->parent != NO_PARENT)
		json_unsigned(json, "parent", row->parent);
	if (row->kind == ROW_CUT)
		json_text(json, "cut", stack_end_name(row->key));
	put_mark(json, row, PATH_INLINED, "inlined", "partly_inlined");
	put_mark(json, row, PATH_GUESSED, "guessed", "partly_guessed");
	if (row->most_in_a_row > 1)
		json_unsigned(json, "most_in_a_row", row->most_in_a_row);
	if (row->hidden_children) {
		json_unsigned(json, "hidden_children", row->hidden_children);
		json_key(json, "hidden_percent");
		print_format(json->out, "%.4f",
			     percent_of(row->hidden, tally_whole(tree->request.event)));
	}
}

/* Rows are listed with their depth and not nested, since parsers of JSON limit nesting. */
static void put_tree(struct view *view, const struct tree *tree, const struct table *table)
{
	json_begin_object(&view->json, "tree");
	json_text(&view->json, "direction", tree->request.toward_callers ? "callers" : "callees");
	json_key(&view->json, "percent_limit");
	print_format(view->out, "%g", tree->request.threshold);
	json_unsigned(&view->json, "hidden_branches", tree->too_light + tree->too_many);
	table_show(view, table);
	json_end_object(&view->json);
}

/* A row for -t, whose marks are a column. */
struct marked_row {
	struct tree_row row; /* first, so that the other columns find their fields */
	const char *marks;
};

static void print_separated(struct view *view, const struct tree *tree, struct table table,
			    struct column *columns)
{
	struct marked_row *rows = heap_zeroed(tree->rows.count + 1, sizeof(*rows));
	struct string_pool texts = { 0 };

	for (size_t i = 0; i < tree->rows.count; i++) {
		struct label_buffer marks = tree_row_marks(tree, &tree->rows.items[i]);

		rows[i].row = tree->rows.items[i];
		rows[i].marks = marks.text[0] ? string_pool_add(&texts, marks.text) : NULL;
	}
	while (columns->key)
		columns++;
	columns[0] = (struct column){ "marks", "Marks", COLUMN_TEXT,
				      offsetof(struct marked_row, marks) };
	columns[1] = (struct column){ 0 };
	table.rows = rows;
	table.row_size = sizeof(*rows);
	table_show(view, &table);
	string_pool_free(&texts);
	free(rows);
}

static void show_rows(struct view *view, const struct report_settings *settings, struct tree *tree)
{
	struct column figures[MAX_COLUMNS + 1] = { { "depth", "Depth", COLUMN_COUNT,
						     FIELD(depth) } };
	struct column columns[MAX_COLUMNS + 1];
	struct table table = {
		.key = "rows",
		.columns = columns,
		.rows = tree->rows.items,
		.count = tree->rows.count,
		.row_size = sizeof(struct tree_row),
		.whole = tally_whole(tree->request.event),
		.unit = tree->request.event->stacks->unit,
		.is_trimmed = true,
		.put_details = put_details,
		.context = tree,
	};

	list_figures(settings, tree, figures + 1);
	sort_keys_columns(tree->request.keys, figures, FIELD(labels), columns);
	if (view->as_json) {
		put_tree(view, tree, &table);
	} else if (view->options.separator) {
		print_separated(view, tree, table, columns);
	} else {
		table.columns = figures + 1;
		tree_draw(view, tree, &table);
	}
}

static const char *heading_of(const struct tree_request *request)
{
	if (request->tops == TOPS_OUTERMOST)
		return "Callees, from the roots";
	if (request->tops == TOPS_INNERMOST)
		return "Callers, from where the samples fell";
	return request->toward_callers ? "Callers of each, by its total"
				       : "Callees of each, by its total";
}

static void print_what_is_hidden(struct view *view, const struct tree *tree)
{
	const struct tree_request *request = &tree->request;
	uint64_t whole = tally_whole(request->event);

	if (tree->hidden_roots && request->tops == TOPS_ANYWHERE)
		view_line(view, "  and %" PRIu64 " more", tree->hidden_roots);
	else if (tree->hidden_roots)
		view_line(view, "  and %" PRIu64 " more, with %.2f%%", tree->hidden_roots,
			  percent_of(tree->hidden_root_weight, whole));
	if (tree->too_light)
		view_line(view,
			  "Hidden: %" PRIu64 " branch%s below %g%%; --percent-limit sets that",
			  tree->too_light, tree->too_light == 1 ? "" : "es", request->threshold);
	if (tree->too_many)
		view_line(view,
			  "Hidden: %" PRIu64 " branch%s beyond the heaviest; --limit sets how many",
			  tree->too_many, tree->too_many == 1 ? "" : "es");
}

void tree_view_show(struct view *view, const struct report_settings *settings,
		    const struct sort_keys *keys, const struct tally_event *event,
		    const bool *named)
{
	struct tree_request request = make_request(view, settings, named);
	size_t stack_limit = request.branch_limit;

	request.keys = keys;
	request.event = event;
	if (request.keeps_recursion)
		request.branch_limit = SIZE_MAX; /* the limit is on whole stacks */

	struct tree tree = tree_build(&request);

	if (event->stack_ends[STACK_END_NONE] == event->samples)
		view_line(view, "No stacks were recorded, so there are no calls; record with -g");
	if (request.keeps_recursion) {
		stack_lists_print(view, settings, &tree, stack_limit);
	} else {
		view_line(view, "%s", heading_of(&request));
		show_rows(view, settings, &tree);
		print_what_is_hidden(view, &tree);
	}
	free(tree.rows.items);
}

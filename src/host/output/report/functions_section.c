/* Where the samples fell, event by event: as a table of rows, or as a call tree. */
#include <inttypes.h>

#include "host/output/report/event_summary.h"
#include "host/output/report/missing_lines.h"
#include "host/output/report/neighbours.h"
#include "host/output/report/tree_view.h"

#define HOTTEST_WITH_CALLS 5

struct functions {
	const struct output_context *context;
	const struct report_settings *settings;
	struct sample_tally tally;
	bool by_source; /* a key is a line or a file */
	struct missing_lines missing_lines;
	bool names_functions; /* the last key has only the functions that --symbol-filter names */
};

#define FIELD(name) offsetof(struct tally_row, name)

/* Places in the list below. */
enum {
	SELF_COLUMN = 0,
	TOTAL_COLUMN = 1,
	WEIGHT_COLUMNS = 6
};

static void list_columns(const struct functions *functions, struct column columns[MAX_COLUMNS + 1])
{
	const struct report_settings *settings = functions->settings;
	bool periods = settings->show_periods && settings->weight.measure != MEASURE_PERIOD;
	struct column figures[] = {
		{ "self_percent", "Self", COLUMN_SHARE, FIELD(self) },
		{ "total_percent", "Total", COLUMN_SHARE, FIELD(total) },
		{ "self_samples", "Samples", COLUMN_COUNT, FIELD(self_samples) },
		{ "total_samples", NULL, COLUMN_COUNT, FIELD(total_samples) },
		{ "self_period", periods ? "Period" : NULL, COLUMN_COUNT, FIELD(self_period) },
		{ "total_period", NULL, COLUMN_COUNT, FIELD(total_period) },
		event_weight_column(settings, "self_weight", FIELD(self)),
		event_weight_column(settings, "total_weight", FIELD(total)),
		{ 0 },
	};

	/* Text has the weight that ranks the rows. */
	figures[WEIGHT_COLUMNS + !settings->by_total].title = NULL;
	if (!settings->weight.measure)
		figures[WEIGHT_COLUMNS].key = NULL;
	sort_keys_columns(&functions->tally.keys, figures, FIELD(labels), columns);
}

static bool is_named(const struct functions *functions, const struct tally_row *row)
{
	size_t count = functions->tally.keys.count;

	if (functions->names_functions)
		return row->labels[count - 1];
	for (size_t key = 0; key < count; key++) {
		if (label_matches_any(row->labels[key], &functions->settings->calls_of))
			return true;
	}
	return false;
}

/* By a row's index, whether --symbol-filter names it; NULL without that flag. The caller frees it.
 */
static bool *find_named(const struct functions *functions, const struct tally_event *event)
{
	if (!functions->settings->calls_of.count)
		return NULL;

	bool *named = heap_zeroed(event->rows.count, sizeof(*named));

	for (size_t i = 0; i < event->rows.count; i++)
		named[i] = is_named(functions, &event->rows.items[i]);
	return named;
}

/* Returns how many rows are left. */
static size_t keep_named(struct tally_row *rows, size_t count, const bool *named)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		if (!named || named[rows[i].index])
			rows[kept++] = rows[i];
	}
	return kept;
}

static void show_rows(struct functions *functions, struct view *view,
		      const struct tally_event *event, const bool *named)
{
	const struct report_settings *settings = functions->settings;
	struct tally_row *rows = tally_sorted_rows(event, settings->by_total);
	struct column columns[MAX_COLUMNS + 1];
	struct neighbours calls;
	struct table table = {
		.key = "rows",
		.columns = columns,
		.rows = rows,
		.count = keep_named(rows, event->rows.count, named),
		.row_size = sizeof(*rows),
		.whole = tally_whole(event),
		.unit = event->stacks ? event->stacks->unit : 1,
		.ranked_by = settings->by_total ? TOTAL_COLUMN : SELF_COLUMN,
		.put_details = functions->tally.with_calls ? neighbours_show : NULL,
		.context = &calls,
	};
	/* A function has many lines and addresses, whose callers are much the same. */
	bool splits_functions =
		functions->names_functions || sort_keys_find(&settings->keys, "address");
	size_t with_calls = named && !splits_functions ? SIZE_MAX : HOTTEST_WITH_CALLS;

	neighbours_start(&calls, &functions->tally.keys, event);
	list_columns(functions, columns);
	table_show(view, &table);
	if (view->as_json || view->options.quiet || !event->calls.count)
		with_calls = 0;
	with_calls = min_size(with_calls, table_shown_count(view, &table));
	for (size_t i = 0; i < with_calls; i++)
		neighbours_show(view, &rows[i], &calls);
	neighbours_free(&calls);
	free(rows);
}

/* Whether the chosen measure applies to none of the event's samples. */
static bool lacks_measure(const struct tally_event *event)
{
	uint64_t samples = event->samples + event->left_out_samples;

	return event->stacks && (event->stacks->untimed_samples == samples ||
				 event->stacks->value_sums.faults[FAULT_ABSENT] == samples);
}

static int check_measure(const struct functions *functions, struct error *err)
{
	const struct sample_tally *tally = &functions->tally;
	uint64_t faults[VALUE_FAULT_COUNT] = { 0 };

	if (tally->measure.measure != MEASURE_VALUE || !tally->events.count)
		return 0;
	for (size_t i = 0; i < tally->events.count; i++) {
		const struct value_sums *sums = &tally->events.items[i]->stacks->value_sums;

		if (sums->summed)
			return 0;
		for (enum value_fault fault = 0; fault < VALUE_FAULT_COUNT; fault++)
			faults[fault] += sums->faults[fault];
	}
	return fail_without_numbers(tally->measure.name, faults, &tally->value_keys, err);
}

static int functions_complete(void *state, struct error *err)
{
	struct functions *functions = state;
	struct sample_tally *tally = &functions->tally;

	tally_drop_empty_events(tally);
	tally_weigh(tally);
	/* Where --symbol-filter names no function, it goes by the other labels. */
	if (tally->keys.items[tally->keys.count - 1].only) {
		functions->names_functions = tally_key_has_values(tally, tally->keys.count - 1);
		tally->keys.count -= !functions->names_functions;
	}
	return check_measure(functions, err);
}

/* Returns whether --symbol-filter, if it is given, names any of the event's rows. */
static bool show_event(struct functions *functions, struct view *view,
		       const struct tally_event *event)
{
	const struct report_settings *settings = functions->settings;
	bool *named = find_named(functions, event);
	bool any = !named || memchr(named, true, event->rows.count);

	if (view->as_json)
		json_begin_object(&view->json, NULL);
	event_summary_show(view, settings, event);
	if (view->as_json || !tree_is_shown(&settings->tree))
		show_rows(functions, view, event, named);
	if (tree_is_shown(&settings->tree))
		tree_view_show(view, settings, &functions->tally.keys, event, named);
	if (view->as_json)
		json_end_object(&view->json);
	free(named);
	return any;
}

static bool functions_show(void *state, struct view *view)
{
	struct functions *functions = state;
	const struct sample_tally *tally = &functions->tally;
	const struct notifier *notifier = functions->context->notifier;
	bool any_shown = false, any_named = false;

	tally_warn_of_empty_keys(tally, notifier);
	missing_lines_report(&functions->missing_lines, notifier);
	view_begin_list(view, "events");
	for (size_t i = 0; i < tally->events.count; i++) {
		const struct tally_event *event = tally->events.items[i];

		if (lacks_measure(event)) {
			notify(notifier,
			       "--weight: %s is left out, since its %" PRIu64
			       " samples have no %s\n"
			       "--weight samples shows them",
			       event->name, event->samples, tally->measure.name);
			continue;
		}
		any_shown = true;
		any_named |= show_event(functions, view, event);
	}
	view_end_list(view);
	if (any_shown && !any_named)
		notify(notifier, "--symbol-filter: no row has such a name\n"
				 "give a part of a name that 'perflet report --children' shows");
	return tally->events.count > 0;
}

static void functions_start(void *state, const struct output_context *context)
{
	struct functions *functions = state;
	const struct report_settings *settings = context->settings;
	bool has_tree = tree_is_shown(&settings->tree);

	functions->context = context;
	functions->settings = settings;
	functions->by_source = sort_keys_use_source(&settings->keys);
	functions->tally = (struct sample_tally){
		.keys = settings->keys,
		.with_calls = settings->tree.style != TREE_NONE &&
			      (!has_tree || settings->view.json) &&
			      sort_keys_use_frames(&settings->keys),
		.with_stacks = has_tree || settings->weight.measure,
		.measure = settings->weight,
	};
}

/* Under --symbol-filter, the lines that other functions lack are no loss. */
static bool wants_line(const struct functions *functions, const struct resolved *resolved)
{
	const struct text_list *names = &functions->settings->calls_of;
	struct label_buffer buffer;

	if (!functions->by_source || resolved->type != RESOLVED_SAMPLE || resolved->left_out)
		return false;
	return !names->count ||
	       (resolved->stack.count &&
		label_matches_any(function_label(resolved->stack.frames[0]->function, &buffer),
				  names));
}

static void functions_add(void *state, const struct resolved *resolved)
{
	struct functions *functions = state;

	tally_add(&functions->tally, resolved);
	if (wants_line(functions, resolved))
		missing_lines_add(&functions->missing_lines, resolved);
}

static void functions_release(void *state)
{
	struct functions *functions = state;

	tally_free(&functions->tally);
	missing_lines_free(&functions->missing_lines);
}

const struct report_section functions_section = {
	.topics = TOPIC_USUAL,
	.needs = NEEDS_STACKS | NEEDS_LEFT_OUT,
	.state_size = sizeof(struct functions),
	.start = functions_start,
	.add = functions_add,
	.complete = functions_complete,
	.show = functions_show,
	.release = functions_release,
};

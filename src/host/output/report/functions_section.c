/* Where the samples fell, event by event, and how far their stacks can be trusted. */
#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "host/output/report/neighbours.h"
#include "host/output/report/report.h"

#define HOTTEST_WITH_CALLS 5

struct functions {
	const struct output_context *context;
	const struct report_settings *settings;
	struct sample_tally tally;
};

#define FIELD(name) offsetof(struct tally_row, name)

/* Places in the table below. */
enum {
	SELF_COLUMN = 0,
	TOTAL_COLUMN = 1,
	PERIOD_COLUMN = 4
};

static const struct column figure_columns[] = {
	{ "self_percent", "Self", COLUMN_SHARE, FIELD(self) },
	{ "total_percent", "Total", COLUMN_SHARE, FIELD(total) },
	{ "self_samples", "Samples", COLUMN_COUNT, FIELD(self_samples) },
	{ "total_samples", NULL, COLUMN_COUNT, FIELD(total_samples) },
	{ "self_period", NULL, COLUMN_COUNT, FIELD(self) },
	{ "total_period", NULL, COLUMN_COUNT, FIELD(total) },
	{ 0 },
};

static const char *const end_advice[STACK_END_COUNT] = {
	[STACK_DUMP_EXHAUSTED] = "deeper than the dump, and the rest is in doubt; try --stitch",
	[STACK_DUMP_SHORT] = "the kernel could not copy all of the stack",
	[STACK_NO_UNWIND_INFO] = "code without unwind tables or frame pointers",
	[STACK_MISSING_MODULE] = "a file is not on this host; give --sysroot",
	[STACK_BAD_FRAME] = "a return address that leads nowhere",
	[STACK_NO_REGISTERS] =
		"no user registers, as in a kernel thread or one that could not be stopped",
	[STACK_DEPTH_LIMIT] = "more frames than the limit",
	[STACK_CHAIN_LOST] = "the deferred call chain never came",
};

static const char *advice_for(const struct tally_event *event, enum stack_end end)
{
	if (event->by_ptrace && end == STACK_DUMP_SHORT)
		return "the stack's mapping ended, or could not be read";
	if (event->by_ptrace && end == STACK_NO_REGISTERS)
		return "the thread could not be stopped";
	return end_advice[end];
}

static void print_summary(struct view *view, const struct tally_event *event)
{
	const uint64_t *ends = event->weight ? event->stack_end_weights : event->stack_ends;
	uint64_t stacks = (event->weight ? event->weight : event->samples) - ends[STACK_END_NONE];

	if (event->counts_time)
		view_heading(view, "%s: %" PRIu64 " samples, %s", event->name, event->samples,
			     format_duration(event->weight).text);
	else
		view_heading(view, "%s: %" PRIu64 " samples, %" PRIu64 " events", event->name,
			     event->samples, event->weight);
	if (event->by_ptrace)
		view_line(view,
			  "Sampled with ptrace: time in the kernel is in the calling function");
	if (event->left_out_samples)
		view_line(view, "Shares are of all %" PRIu64 " samples; the filters keep %.2f%%",
			  event->samples + event->left_out_samples,
			  percent_of(event->weight, tally_whole(event)));
	if (stacks)
		view_line(view, "Stacks: %.2f%% complete",
			  percent_of(ends[STACK_COMPLETE], stacks));
	for (enum stack_end end = STACK_COMPLETE + 1; end < STACK_END_COUNT; end++) {
		if (event->stack_ends[end])
			view_line(view, "  %6.2f%% %s: %s", percent_of(ends[end], stacks),
				  stack_end_name(end), advice_for(event, end));
	}
}

static void put_summary(struct json *json, const struct tally_event *event)
{
	json_text(json, "name", event->name);
	json_unsigned(json, "samples", event->samples);
	json_unsigned(json, "period", event->weight);
	if (event->left_out_samples) {
		json_unsigned(json, "all_samples", event->samples + event->left_out_samples);
		json_unsigned(json, "all_period", tally_whole(event));
	}
	json_begin_object(json, "stack_ends");
	for (enum stack_end end = STACK_COMPLETE; end < STACK_END_COUNT; end++) {
		if (event->stack_ends[end])
			json_unsigned(json, stack_end_name(end), event->stack_ends[end]);
	}
	json_end_object(json);
}

/* Any part of a label matches, but an address such as "app+0x1a40" only as a whole number. */
static bool label_matches(const char *label, const char *text)
{
	const char *wanted = strrchr(text, '+'), *found = strrchr(label, '+');

	if (!wanted || !found || !text_after(wanted, "+0x") || !text_after(found, "+0x") ||
	    !wanted[3])
		return strstr(label, text);

	const char *module = text_base_name(text);
	size_t length = module < wanted ? (size_t)(wanted - module) : 0;
	char *wanted_rest, *found_rest;

	return strtoull(wanted, &wanted_rest, 16) == strtoull(found, &found_rest, 16) &&
	       text_after(found_rest, wanted_rest) && length <= (size_t)(found - label) &&
	       memcmp(found - length, module, length) == 0;
}

static bool is_named(const struct tally_row *row, const struct text_list *names)
{
	for (size_t i = 0; i < names->count; i++) {
		for (size_t key = 0; key < MAX_SORT_KEYS; key++) {
			if (row->labels[key] && label_matches(row->labels[key], names->items[i]))
				return true;
		}
	}
	return false;
}

/* Returns how many rows are left. */
static size_t keep_named(struct tally_row *rows, size_t count, const struct text_list *names)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		if (!names->count || is_named(&rows[i], names))
			rows[kept++] = rows[i];
	}
	return kept;
}

static void show_rows(struct functions *functions, struct view *view,
		      const struct tally_event *event)
{
	const struct report_settings *settings = functions->settings;
	struct tally_row *rows = tally_sorted_rows(event, settings->by_total);
	struct column columns[MAX_COLUMNS + 1];
	struct neighbours calls;
	struct table table = {
		.key = "rows",
		.columns = columns,
		.rows = rows,
		.count = keep_named(rows, event->rows.count, &settings->calls_of),
		.row_size = sizeof(*rows),
		.whole = tally_whole(event),
		.ranked_by = settings->by_total ? TOTAL_COLUMN : SELF_COLUMN,
		.put_details = functions->tally.with_calls ? neighbours_show : NULL,
		.context = &calls,
	};
	size_t with_calls = settings->calls_of.count ? SIZE_MAX : HOTTEST_WITH_CALLS;

	neighbours_start(&calls, &settings->keys, event);
	sort_keys_columns(&settings->keys, figure_columns, FIELD(labels), columns);
	if (settings->show_periods)
		columns[PERIOD_COLUMN].title = "Period";
	table_show(view, &table);
	if (view->as_json || view->options.quiet || !event->calls.count)
		with_calls = 0;
	with_calls = min_size(with_calls, table_shown_count(view, &table));
	for (size_t i = 0; i < with_calls; i++)
		neighbours_show(view, &rows[i], &calls);
	neighbours_free(&calls);
	free(rows);
}

static bool key_has_values(const struct sample_tally *tally, size_t key)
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

static bool functions_show(void *state, struct view *view)
{
	struct functions *functions = state;
	struct sample_tally *tally = &functions->tally;

	tally_drop_empty_events(tally);
	for (size_t key = 0; tally->events.count && key < tally->keys.count; key++) {
		if (!key_has_values(tally, key))
			notify(functions->context->notifier,
			       "--sort: no sample has a value for '%s'",
			       tally->keys.items[key].name);
	}
	view_begin_list(view, "events");
	for (size_t i = 0; i < tally->events.count; i++) {
		if (view->as_json) {
			json_begin_object(&view->json, NULL);
			put_summary(&view->json, tally->events.items[i]);
		}
		print_summary(view, tally->events.items[i]);
		show_rows(functions, view, tally->events.items[i]);
		if (view->as_json)
			json_end_object(&view->json);
	}
	view_end_list(view);
	return tally->events.count > 0;
}

static void functions_start(void *state, const struct output_context *context)
{
	struct functions *functions = state;

	functions->context = context;
	functions->settings = context->settings;
	functions->tally.keys = functions->settings->keys;
	functions->tally.with_calls =
		!functions->settings->no_calls && sort_keys_use_frames(&functions->tally.keys);
}

static void functions_add(void *state, const struct resolved *resolved)
{
	tally_add(&((struct functions *)state)->tally, resolved);
}

static void functions_release(void *state)
{
	tally_free(&((struct functions *)state)->tally);
}

const struct report_section functions_section = {
	.topics = TOPIC_USUAL,
	.needs = NEEDS_STACKS | NEEDS_LEFT_OUT,
	.state_size = sizeof(struct functions),
	.start = functions_start,
	.add = functions_add,
	.show = functions_show,
	.release = functions_release,
};

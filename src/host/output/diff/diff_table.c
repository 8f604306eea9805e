/* What grew and what shrank, as a table of text or as JSON. */
#include <math.h>

#include "base/text.h"
#include "host/output/diff/diff_forms.h"

struct shown_row {
	const struct compared_row *row;
	const char *labels[MAX_SORT_KEYS];
	struct change_cell self;
	struct change_cell total;
	double before;
	double after;
	uint64_t samples_before;
	uint64_t samples_after;
	const char *noise; /* NULL in JSON, which has it as a number */
	char noise_text[16];
};

#define FIELD(name) offsetof(struct shown_row, name)

static const struct column figure_columns[] = {
	{ "self_change", "Change", COLUMN_CHANGE, FIELD(self) },
	{ "before_percent", "Before", COLUMN_PERCENT, FIELD(before) },
	{ "after_percent", "After", COLUMN_PERCENT, FIELD(after) },
	{ "noise", "Noise", COLUMN_NUMERAL, FIELD(noise) },
	{ "before_samples", "Samples", COLUMN_COUNT, FIELD(samples_before) },
	{ "after_samples", "Now", COLUMN_COUNT, FIELD(samples_after) },
	{ "total_change", "With callees", COLUMN_CHANGE, FIELD(total) },
	{ 0 },
};

/* An infinite one is left out. */
static void put_percent(struct json *json, const char *key, double percent)
{
	if (isinf(percent))
		return;
	json_key(json, key);
	print_format(json->out, "%.4f", percent);
}

static void put_sentences(struct json *json, const char *key, const struct sentences *sentences)
{
	json_begin_array(json, key);
	for (size_t i = 0; i < sentences->pool.strings.count; i++)
		json_text(json, NULL, sentences->pool.strings.items[i]);
	json_end_array(json);
}

static void put_row_details(struct view *view, const void *shown, void *context)
{
	const struct compared_row *row = ((const struct shown_row *)shown)->row;

	(void)context;
	if (isinf(row->self.noise)) {
		json_bool(&view->json, "not_compared", true);
		return;
	}
	put_percent(&view->json, "self_noise", row->self.noise);
	put_percent(&view->json, "total_noise", row->total.noise);
	json_bool(&view->json, "self_within_noise", !change_is_real(&row->self));
	json_bool(&view->json, "total_within_noise", !change_is_real(&row->total));
}

/* Breaks it at spaces to fit the terminal. */
static void show_sentence(struct view *view, const char *indent, const char *text)
{
	size_t room = max_size(view->width, 40) - strlen(indent);

	while (*text) {
		size_t length = strnlen(text, room);

		while (text[length] && text[length] != ' ' && length > 0)
			length--;
		if (!length)
			length = 1 + strcspn(text + 1, " ");
		view_line(view, "%s%.*s", indent, (int)length, text);
		text += length + (text[length] == ' ');
	}
}

static void show_sentences(struct view *view, const char *indent, const struct sentences *sentences)
{
	for (size_t i = 0; i < sentences->pool.strings.count; i++)
		show_sentence(view, indent, sentences->pool.strings.items[i]);
}

static void fill_row(struct shown_row *shown, const struct compared_row *row, bool as_json)
{
	*shown = (struct shown_row){
		.row = row,
		.self = { row->self.points, diff_doubt(&row->self) },
		.total = { row->total.points, diff_doubt(&row->total) },
		.before = row->self.shares[BEFORE],
		.after = row->self.shares[AFTER],
		.samples_before = row->self_samples[BEFORE],
		.samples_after = row->self_samples[AFTER],
	};
	memcpy(shown->labels, row->labels, sizeof(shown->labels));
	if (!as_json && !isinf(row->self.noise)) {
		text_format(shown->noise_text, sizeof(shown->noise_text), "%.2f%%",
			    row->self.noise);
		shown->noise = shown->noise_text;
	}
}

/* JSON has the pools in a list of their own, so that the samples of `rows` add up. */
static void show_rows(struct view *view, const struct sort_keys *keys,
		      const struct compared_event *event, bool pools)
{
	struct shown_row *rows = heap_zeroed(event->rows.count, sizeof(*rows));
	struct column columns[MAX_COLUMNS + 1];
	struct table table = { .key = pools ? "unmatched" : "rows",
			       .columns = columns,
			       .rows = rows,
			       .row_size = sizeof(*rows),
			       .plain_shares = true,
			       .put_details = put_row_details };

	for (size_t i = 0; i < event->rows.count; i++) {
		if (!view->as_json || (event->rows.items[i].kind == ROW_POOL) == pools)
			fill_row(&rows[table.count++], &event->rows.items[i], view->as_json);
	}
	sort_keys_columns(keys, figure_columns, FIELD(labels), columns);
	if (table.count)
		table_show(view, &table);
	free(rows);
}

static void show_event(struct view *view, const struct sort_keys *keys,
		       const struct compared_event *event)
{
	struct sentences explanation = { 0 };
	struct label_buffer heading;

	view_heading(view, "%s", diff_event_heading(event, &heading));
	diff_explain_event(event, &explanation);
	show_sentences(view, "", &explanation);
	string_pool_free(&explanation.pool);
	show_rows(view, keys, event, false);
}

static void put_event(struct view *view, const struct sort_keys *keys,
		      const struct compared_event *event)
{
	struct json *json = &view->json;

	json_begin_object(json, NULL);
	json_text(json, "name", event->name);
	json_unsigned(json, "before_samples", event->basis.sides[BEFORE].samples);
	json_unsigned(json, "after_samples", event->basis.sides[AFTER].samples);
	put_percent(json, "detectable_change", event->detectable);
	if (basis_has_both_sides(&event->basis) && !event->pairing->other_unit) {
		put_percent(json, "whole_change", event->whole.points);
		put_percent(json, "whole_noise", event->whole.noise);
	}
	show_rows(view, keys, event, false);
	show_rows(view, keys, event, true);
	json_end_object(json);
}

static void put_gate(struct json *json, const struct sort_keys *keys, const struct gate *gate)
{
	static const char *const results[] = { [GATE_PASSED] = "passed",
					       [GATE_FAILED] = "failed",
					       [GATE_NOT_COMPARED] = "not_compared" };

	json_begin_object(json, "gate");
	put_percent(json, "fail_above", gate->points);
	json_text(json, "result", results[gate->result]);
	json_begin_array(json, "grew");
	for (size_t i = 0; i < gate->causes.count; i++) {
		const struct gate_cause *cause = &gate->causes.items[i];

		json_begin_object(json, NULL);
		json_text(json, "event", cause->event->name);
		for (size_t key = 0; key < keys->count; key++)
			json_text(json, keys->items[key].name, cause->row->labels[key]);
		json_text(json, "by", cause->change == &cause->row->self ? "self" : "total");
		put_percent(json, "change", cause->change->points);
		put_percent(json, "noise", cause->change->noise);
		json_end_object(json);
	}
	json_end_array(json);
	put_sentences(json, "obstacles", &gate->obstacles);
	put_sentences(json, "limits", &gate->limits);
	json_end_object(json);
}

static void put_all(struct view *view, const struct diff_result *result)
{
	const struct comparison *comparison = result->comparison;

	json_unsigned(&view->json, "before_runs", result->settings->counts.of_side[BEFORE]);
	json_unsigned(&view->json, "after_runs", result->settings->counts.of_side[AFTER]);
	json_begin_array(&view->json, "events");
	for (size_t i = 0; i < comparison->events.count; i++)
		put_event(view, &result->settings->keys, &comparison->events.items[i]);
	json_end_array(&view->json);
	put_sentences(&view->json, "notes", &comparison->notes);
	if (result->gate)
		put_gate(&view->json, &result->settings->keys, result->gate);
}

static void show_all(struct view *view, const struct diff_result *result)
{
	const struct comparison *comparison = result->comparison;

	if (!comparison->events.count)
		view_line(view, "Neither %s has samples.%s",
			  run_count(&result->settings->counts) > 2 ? "side" : "recording",
			  comparison->runs->stacks.count ? " The graphs of -o compare their waits."
							 : "");
	for (size_t i = 0; i < comparison->events.count; i++)
		show_event(view, &result->settings->keys, &comparison->events.items[i]);
	if (comparison->notes.pool.strings.count)
		view_gap(view);
	show_sentences(view, "", &comparison->notes);
	if (result->gate) {
		view_heading(view, "%s", result->gate->headline);
		show_sentences(view, "  ", &result->gate->details);
	}
}

void diff_write_table(const struct diff_result *result)
{
	struct view view;

	view_start(&view, result->context->out, &result->settings->view);
	if (view.as_json)
		put_all(&view, result);
	else
		show_all(&view, result);
	view_finish(&view);
}

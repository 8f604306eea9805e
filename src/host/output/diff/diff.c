/* Gathers the runs, compares them once all have ended, and has the result written. */
#include <math.h>

#include "host/output/diff/compare/wait_growth.h"
#include "host/output/diff/diff_forms.h"
#include "host/output/flame/profile.h"

struct diff_output {
	const struct output_context *context;
	struct run_set runs;
	struct value_keys value_keys;
};

/* With --absolute, a function can grow by more than 100 points. */
static int option_threshold(void *field, const char *text, struct error *err)
{
	char *end;
	double points = strtod(text, &end);

	if (end == text || end[*end == '%'] || !isfinite(points) || points < 0)
		return fail_usage(err, "'%s' is no percentage\ngive 0 or more, such as 2 or 0.5",
				  text);
	*(struct diff_threshold *)field = (struct diff_threshold){ true, fabs(points) };
	return 0;
}

#define SETTING(name) offsetof(struct diff_settings, name)

const struct option_spec diff_options[] = {
	{ "fail-above", 0, "PERCENT", option_threshold, SETTING(fail_above),
	  "exit with 3 if a share grew by more than so many points and by more than noise" },
	{ "absolute", 0, NULL, option_flag, SETTING(absolute),
	  "compare time spent, not shares of each recording" },
	{ "json", 0, NULL, option_flag, SETTING(view.json), "one JSON object" },
	{ "sort", 's', "KEYS", option_sort_keys, SETTING(keys),
	  "a row for each " SORT_KEYS_HELP " (default: symbol)" },
	{ "limit", 0, "ROWS", option_positive, SETTING(view.limit),
	  "rows to show (default: 25 on a terminal, 1000 in HTML, and otherwise all)" },
	{ 0 },
};

static void *diff_create(const struct output_context *context, struct error *err)
{
	const struct diff_settings *settings = context->settings;
	struct diff_output *diff = HEAP_NEW(struct diff_output);

	(void)err;
	diff->context = context;
	diff->runs = (struct run_set){ .keys = &settings->keys, .counts = settings->counts };
	return diff;
}

static int diff_add(void *state, const struct resolved *resolved, struct error *err)
{
	struct diff_output *diff = state;

	(void)err;
	run_set_add(&diff->runs, resolved);
	value_keys_note(&diff->value_keys, resolved);
	return 0;
}

static int diff_end_input(void *state, struct error *err)
{
	struct diff_output *diff = state;

	(void)err;
	run_set_end_one(&diff->runs, resolver_catalog(diff->context->resolver));
	return 0;
}

static void tell_verdict(struct diff_verdict *verdict, const struct gate *gate)
{
	const struct string_pool *details = &gate->details.pool;
	struct error *message = &verdict->message;

	verdict->result = gate->result;
	verdict->has_limits = gate->limits.pool.strings.count;
	error_set_plain(message, "%s", gate->headline);
	for (size_t i = 0; i < details->strings.count; i++) {
		if (strlen(message->text) + strlen(details->strings.items[i]) + 2 > MESSAGE_SIZE)
			break;
		error_append(message, "\n%s", details->strings.items[i]);
	}
}

static void compare_and_write(const struct diff_output *diff)
{
	static void (*const writers[])(const struct diff_result *result) = {
		[DIFF_TABLE] = diff_write_table,
		[DIFF_SVG] = diff_write_svg,
		[DIFF_HTML] = diff_write_html,
	};
	const struct output_context *context = diff->context;
	const struct diff_settings *settings = context->settings;
	struct comparison comparison;
	struct gate gate = { 0 };
	struct diff_result result = { .context = context,
				      .settings = settings,
				      .title = settings->title ? settings->title : context->title,
				      .comparison = &comparison };

	sort_keys_warn_of_unknown_values(&settings->keys, &diff->value_keys, context->notifier);
	comparison_make(&comparison, &diff->runs, settings->absolute);
	for (size_t i = 0; i < comparison.events.count; i++) {
		const struct compared_event *event = &comparison.events.items[i];

		if (event->pairing->other_name)
			notify(context->notifier, "comparing %s with %s", event->name,
			       event->pairing->other_name);
	}
	if (context->faulty)
		sentences_add(&comparison.notes,
			      "A recording is cut short or damaged, so its shares "
			      "may not be those of a whole run.");
	if (settings->fail_above.given) {
		gate_judge(&gate, &comparison, settings->fail_above.points, context->faulty);
		tell_verdict(settings->verdict, &gate);
		result.gate = &gate;
	} else {
		wait_growth_tell(&comparison, 0, &comparison.notes);
	}
	writers[settings->form](&result);
	gate_free(&gate);
	comparison_free(&comparison);
}

static int diff_finish(void *state, struct error *err)
{
	struct diff_output *diff = state;

	(void)err;
	if (diff->runs.ended == run_count(&diff->runs.counts))
		compare_and_write(diff);
	run_set_free(&diff->runs);
	value_keys_free(&diff->value_keys);
	free(diff);
	return 0;
}

int diff_configure(struct diff_settings *settings, struct output_format *format, struct error *err)
{
	if (settings->form == DIFF_SVG &&
	    (settings->view.json || settings->view.limit || settings->keys.count))
		return fail_usage(err,
				  "--json, --sort and --limit are for the table\nleave out -o");
	if (settings->form == DIFF_HTML && settings->view.json)
		return fail_usage(err, "--json is for standard output\nleave out -o");
	*format = (struct output_format){
		.name = "diff",
		.needs = NEEDS_CUT_ROOTS | NEEDS_LEFT_OUT |
			 sort_keys_complete(&settings->keys, "symbol") |
			 (settings->form == DIFF_TABLE ? 0 : PROFILE_NEEDS),
		.create = diff_create,
		.add = diff_add,
		.end_input = diff_end_input,
		.finish = diff_finish,
	};
	return settings->fail_above.given ? gate_check_keys(&settings->keys, err) : 0;
}

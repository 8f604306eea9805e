#include "host/output/annotate/annotate.h"

#include <inttypes.h>

#include "host/output/annotate/annotation.h"
#include "host/output/annotate/event_hits.h"
#include "host/output/annotate/function_choice.h"

/* On a terminal, a function with more instructions shows only its few hottest spots. */
#define SHORT_FUNCTION 60
#define TERMINAL_SPOTS 5
#define TERMINAL_LEAST_PERCENT 1

#define SETTING(name) offsetof(struct annotate_settings, name)

const struct option_spec annotate_options[] = {
	{ "json", 0, NULL, option_flag, SETTING(view.json), "one JSON object" },
	{ "symbol", 's', "SYMBOL", option_text, SETTING(symbol),
	  "the function, if its name could be taken for a FILE" },
	{ "percent-limit", 0, "PERCENT", option_percent_limit, SETTING(view.least_percent),
	  "only code near a share of at least this (default on a terminal: the hottest)" },
	{ "all", 0, NULL, option_flag, SETTING(shows_all), "all of the code, on a terminal too" },
	{ "asm-raw", 0, NULL, option_flag, SETTING(shows_bytes), "the bytes of instructions too" },
	{ "no-source", 0, NULL, option_flag, SETTING(sources.reads_none), "read no source file" },
	SOURCE_OPTIONS(SETTING(sources)),
	{ "source", 0, NULL, option_clear, SETTING(sources.reads_none), NULL },
	{ "stdio-color", 0, "WHEN", option_color, SETTING(view.color), NULL },
	{ 0 },
};

struct annotator {
	const struct output_context *context;
	const struct annotate_settings *settings;
	struct event_hits events;
};

static void *annotate_create(const struct output_context *context, struct error *err)
{
	struct annotator *annotator = HEAP_NEW(struct annotator);

	(void)err;
	annotator->context = context;
	annotator->settings = context->settings;
	annotator->events.counts_bodies = true;
	return annotator;
}

static int annotate_add(void *state, const struct resolved *resolved, struct error *err)
{
	struct annotator *annotator = state;

	(void)err;
	if (resolved->type == RESOLVED_SAMPLE)
		event_hits_add(&annotator->events, resolved);
	return 0;
}

/* The event that was named first when recording, of those that have samples. */
static const struct named_hits *choose_event(const struct annotator *annotator)
{
	const struct catalog *catalog = resolver_catalog(annotator->context->resolver);

	for (size_t i = 0; i < catalog->events.count; i++) {
		const struct stream_event *event = catalog->events.items[i];
		const struct named_hits *found =
			event ? event_hits_find(&annotator->events, event_profile_name(event))
			      : NULL;

		if (found)
			return found;
	}
	return annotator->events.list.items;
}

static void print_annotation(const struct annotator *annotator, const struct named_hits *event,
			     struct code_subject subject)
{
	const struct output_context *context = annotator->context;
	const struct annotate_settings *settings = annotator->settings;
	struct source_files *sources =
		source_files_create(&settings->sources, context->resolver_options);
	struct annotation *annotation = annotation_make(&event->hits, subject, sources);
	struct view view;

	view_start(&view, context->out, &settings->view);
	annotation->shows_bytes = settings->shows_bytes;
	if (settings->shows_all) {
		view.options.least_percent = 0;
	} else if (view.height != SIZE_MAX && !(view.options.least_percent > 0) &&
		   annotation->listing->instructions.count > SHORT_FUNCTION) {
		view.options.least_percent = TERMINAL_LEAST_PERCENT;
		annotation->most_spots = TERMINAL_SPOTS;
	}
	if (view.as_json) {
		json_text(&view.json, "event", event->name);
		annotation_put_json(&view.json, annotation);
	} else {
		view_line(&view, "%s: %" PRIu64 " samples", event->name, event->hits.all.samples);
		annotation_print(&view, annotation);
		if (annotation->most_spots)
			view_heading(&view, "These are the hottest spots; --all shows the rest");
	}
	view_finish(&view);
	annotation_free(annotation);
	source_files_destroy(sources);
}

static int show(const struct annotator *annotator, struct error *err)
{
	const struct output_context *context = annotator->context;

	if (!annotator->events.list.count)
		return fail(err, "there are no samples to show\n"
				 "check the filters, and 'perflet info' for what was recorded");

	const struct named_hits *event = choose_event(annotator);

	if (annotator->events.list.count > 1)
		notify(context->notifier,
		       "of %zu events, this is %s\nchoose another with --event, as in --event '%s'",
		       annotator->events.list.count, event->name,
		       annotator->events.list.items[event == annotator->events.list.items].name);

	struct code_subject subject;

	if (function_choose(&event->hits, annotator->settings->symbol, context->notifier, &subject,
			    err) < 0)
		return -1;
	print_annotation(annotator, event, subject);
	return 0;
}

static int annotate_finish(void *state, struct error *err)
{
	struct annotator *annotator = state;
	bool was_cancelled = annotator->context->out->error_number;
	int status = was_cancelled ? 0 : show(annotator, err);

	/* A module that is missing is the likely reason, and a failure ends all other notices. */
	if (status < 0)
		resolver_report_missing(annotator->context->resolver);
	event_hits_free(&annotator->events);
	free(annotator);
	return status;
}

const struct output_format annotate_format = {
	.name = "annotate",
	.needs = LISTING_NEEDS,
	.create = annotate_create,
	.add = annotate_add,
	.finish = annotate_finish,
};

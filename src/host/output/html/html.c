/* A page to explore a profile in. This side gathers the data, and the script in explorer/ draws it.
 */
#include "generated/host/output/html/explorer/explorer.css.h"
#include "generated/host/output/html/explorer/explorer.js.h"
#include "host/output/common/delay_words.h"
#include "host/output/common/output.h"
#include "host/output/html/delays.h"
#include "host/output/html/export_flags.h"
#include "host/output/html/listings.h"
#include "host/output/html/timeline.h"
#include "host/output/html/triggers.h"
#include "host/output/page/page.h"

struct html_settings {
	const char *title; /* or NULL */
	bool annotates;
	struct source_options sources;
};

#define FIELD(name) offsetof(struct html_settings, name)

static const struct option_spec html_options[] = {
	{ "title", 0, "TEXT", option_text, FIELD(title), "its heading" },
	{ "annotate", 0, NULL, option_flag, FIELD(annotates),
	  "put the source and instructions of the hot functions into the file" },
	SOURCE_OPTIONS(FIELD(sources)),
	{ 0 },
};

struct html {
	const struct output_context *context;
	struct page_data data;
	struct page_stacks stacks;
	struct page_states states;
	struct page_delays delays;
	struct page_timeline timeline;
	struct page_listings listings; /* only with --annotate */
};

static void *html_create(const struct output_context *context, struct error *err)
{
	const struct html_settings *settings = context->settings;

	if (!settings->annotates &&
	    (settings->sources.folders.count || settings->sources.prefix_maps.count)) {
		fail_usage(err, "--source-dir and --prefix-map are for --annotate\n"
				"add that, if the file may hold your source");
		return NULL;
	}

	struct html *html = HEAP_NEW(struct html);

	html->context = context;
	html->stacks.by_address = settings->annotates;
	return html;
}

/* Without --locks, the scheduler tells of too few waits for locks to make a profile of. */
static bool is_only_of_schedule(const struct html *html, const struct resolved *item)
{
	if (item->type == RESOLVED_LOCK && item->delay)
		return !catalog_has_role(resolver_catalog(html->context->resolver), ROLE_LOCKS);
	return item->type == RESOLVED_STATE || item->type == RESOLVED_DELAY;
}

static int html_add(void *state, const struct resolved *item, struct error *err)
{
	struct html *html = state;

	(void)err;
	if (item->type == RESOLVED_STATE)
		page_states_add(&html->states, &html->timeline, item);
	else if (resolved_is_held_up(item))
		page_delays_add(&html->delays, item);
	if (is_only_of_schedule(html, item))
		return 0;
	page_timeline_add(&html->timeline, &html->stacks, item);
	if (html->stacks.by_address)
		page_listings_add(&html->listings, item);
	return 0;
}

static int html_end_input(void *state, struct error *err)
{
	struct html *html = state;
	uint64_t start_time = resolver_start_time(html->context->resolver);

	(void)err;
	if (!html->timeline.input)
		page_triggers_write_delay(html->context->resolver, start_time, &html->data);
	page_delays_end_input(&html->delays, &html->states, &html->timeline);
	page_states_end_input(&html->states, &html->timeline, &html->data);
	page_timeline_end_input(&html->timeline, start_time);
	return 0;
}

static void write_listings(struct html *html, struct page_data *data)
{
	const struct html_settings *settings = html->context->settings;
	struct source_files *sources =
		source_files_create(&settings->sources, html->context->resolver_options);

	page_listings_finish(&html->listings, &html->stacks, sources, data);
	source_files_destroy(sources);
}

static int print_page(const struct output_context *context, struct page_data *data,
		      struct error *err)
{
	const struct html_settings *settings = context->settings;
	const struct page page = { .title = settings->title ? settings->title : context->title,
				   .style = EXPLORER_CSS,
				   .script = EXPLORER_JS,
				   .script_sha256 = EXPLORER_JS_SHA256 };

	page_start(context->out, &page);
	print_text(context->out,
		   "<p id=\"notice\">This profile shows once its script has run. If it does not, "
		   "save the file and open it in a browser with JavaScript.</p>\n"
		   "<script id=\"data\" type=\"application/octet-stream\">");

	int status = page_data_finish(data, context->out, err);

	print_text(context->out, "</script>\n");
	page_end(context->out, &page);
	return status;
}

static int html_finish(void *state, struct error *err)
{
	struct html *html = state;
	const struct output_context *context = html->context;
	struct page_data data = html->data;

	if (!page_timeline_has_profile(&html->timeline) && !html->states.written_lanes)
		notify(context->notifier,
		       "there are no samples to show\n"
		       "check the filters, and 'perflet info' for what was recorded");
	export_flags_write(context->resolver_options, &data);
	page_triggers_write(context->resolver, &data);
	page_delays_finish(&html->delays, &data);
	page_states_finish(&html->states, &data);
	page_timeline_finish(&html->timeline, &data);
	if (html->stacks.by_address)
		write_listings(html, &data);
	page_stacks_finish(&html->stacks, &data);
	free(html);
	return print_page(context, &data, err);
}

const struct output_format html_format = {
	.name = "html",
	.extension = ".html",
	.summary = "a page with a timeline, flame graphs and tables, for any browser",
	.needs = NEEDS_STACKS | NEEDS_SYMBOLS | NEEDS_INLINES | NEEDS_CUT_ROOTS | NEEDS_FIELDS |
		 NEEDS_TRIGGER | NEEDS_STATES | NEEDS_DELAYS | NEEDS_ANY_DELAYS,
	.options = html_options,
	.settings_size = sizeof(struct html_settings),
	.create = html_create,
	.add = html_add,
	.end_input = html_end_input,
	.finish = html_finish,
};

/* The report's first section: what a snapshot was saved for. */
#include "host/output/report/report.h"
#include "host/output/trigger/story_json.h"
#include "host/output/trigger/story_text.h"

struct trigger_section_state {
	const struct output_context *context;
};

static void trigger_start(void *state, const struct output_context *context)
{
	((struct trigger_section_state *)state)->context = context;
}

static void show_text(struct view *view, const struct trigger_story *story, bool whole_paths)
{
	struct story_lines text = { .whole_paths = whole_paths };

	story_write_text(&text, story);
	story_lines_show(&text, view);
	story_lines_free(&text);
}

static void show_json(struct view *view, const struct resolver *resolver)
{
	story_write_json(&view->json, "trigger", resolver_story(resolver, 0));
	if (!resolver_story(resolver, 1))
		return;
	view_begin_list(view, "more_triggers");
	for (size_t i = 1; resolver_story(resolver, i); i++)
		story_write_json(&view->json, NULL, resolver_story(resolver, i));
	view_end_list(view);
}

static bool trigger_show(void *state, struct view *view)
{
	const struct output_context *context = ((struct trigger_section_state *)state)->context;
	const struct report_settings *settings = context->settings;
	const struct resolver *resolver = context->resolver;

	if (!resolver_story(resolver, 0))
		return false;
	if (view->as_json)
		show_json(view, resolver);
	for (size_t i = 0; !view->as_json && resolver_story(resolver, i); i++)
		show_text(view, resolver_story(resolver, i), settings->whole_paths);
	return true;
}

const struct report_section trigger_section = {
	.topics = TOPIC_USUAL | TOPIC_SCHED,
	.needs = NEEDS_STACKS | NEEDS_TRIGGER,
	.state_size = sizeof(struct trigger_section_state),
	.start = trigger_start,
	.show = trigger_show,
};

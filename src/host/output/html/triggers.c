#include "host/output/html/triggers.h"

#include "host/output/trigger/story_text.h"

void page_triggers_write(const struct resolver *resolver, struct page_data *data)
{
	struct data_column texts = { 0 }, numbers = { 0 }, headings = { 0 };

	for (size_t number = 0; resolver_story(resolver, number); number++) {
		struct story_lines story = { 0 };

		story_write_text(&story, resolver_story(resolver, number));
		for (size_t i = 0; i < story.lines.count; i++) {
			column_add_text(&texts, story.lines.items[i].text);
			column_add_number(&numbers, number);
			column_add_number(&headings, story.lines.items[i].is_heading);
		}
		story_lines_free(&story);
	}
	page_data_take(data, "triggers", "text", &texts);
	page_data_take(data, "triggers", "number", &numbers);
	page_data_take(data, "triggers", "is_heading", &headings);
}

void page_triggers_write_delay(const struct resolver *resolver, uint64_t start_time,
			       struct page_data *data)
{
	const struct trigger_story *story = resolver_story(resolver, 0);
	struct data_column tid = { 0 }, time = { 0 }, duration = { 0 };

	if (!story || !text_equal(story->trigger.event, TRIGGER_DELAY))
		return;
	column_add_number(&tid, story->trigger.record.tid);
	column_add_step(&time, story->trigger.record.time - start_time);
	column_add_number(&duration, story->trigger.record.duration);
	page_data_take(data, "trigger_delay", "tid", &tid);
	page_data_take(data, "trigger_delay", "time", &time);
	page_data_take(data, "trigger_delay", "duration", &duration);
}

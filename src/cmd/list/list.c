#include <stdlib.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/json.h"
#include "base/text.h"
#include "cmd/command.h"
#include "cmd/via.h"
#include "device/kernel/events/event_open.h"
#include "device/kernel/names.h"
#include "device/modes/events.h"

#define MAX_LISTED 65536

struct list_settings {
	bool as_json;
};

struct listed_event {
	const char *kind;
	size_t rank; /* of its kind, in the order of the providers */
	char name[EVENT_NAME_SIZE];
};

/* Only what is used of it takes RAM. */
struct list_job {
	struct event_visitor visitor;
	char *const *patterns;
	struct printer out;
	struct event_list events;
	size_t count;
	struct listed_event items[MAX_LISTED];
};

static bool is_wanted(char *const *patterns, const char *name, const char *kind)
{
	static const char kinds[] = "hardware|hw cache|hwcache software|sw pmu tracepoint";

	for (char *const *pattern = patterns; *pattern; pattern++) {
		int wanted_kind = names_find(kinds, *pattern);

		if (wanted_kind >= 0 ? wanted_kind == names_find(kinds, kind)
				     : name_matches(*pattern, name) || strstr(name, *pattern))
			return true;
	}
	return !*patterns;
}

/* Only opening tells whether this machine has a generic event. */
static bool is_missing(struct event_list *events, const char *name, const char *kind)
{
	struct event_opener opener = { 0 };
	struct error err;
	bool missing = true;

	events->count = 0;
	if (names_find("hardware cache software", kind) < 0 ||
	    event_list_parse(events, name, NULL, &err))
		return false;
	for (size_t i = 0; missing && i < events->count; i++) {
		events->events[i].attr.disabled = 1;

		int fd = event_open(&opener, &events->events[i],
				    &(struct event_place){ 0, -1, -1, false }, &err);

		missing = fd < 0 && event_is_unsupported(err.number);
		close(fd);
	}
	return missing;
}

static void add_event(struct event_visitor *visitor, const char *name, const char *kind)
{
	struct list_job *listing = (struct list_job *)visitor;

	if (listing->count == MAX_LISTED || !is_wanted(listing->patterns, name, kind) ||
	    is_missing(&listing->events, name, kind))
		return;

	struct listed_event *item = &listing->items[listing->count++];

	item->kind = kind;
	item->rank = listing->count > 1 && text_equal(item[-1].kind, kind) ? item[-1].rank
									   : listing->count;
	text_copy(item->name, sizeof(item->name), name);
}

static int compare_events(const void *first, const void *second)
{
	const struct listed_event *a = first;
	const struct listed_event *b = second;

	return a->rank != b->rank ? (a->rank > b->rank ? 1 : -1) : strcmp(a->name, b->name);
}

static void print_json(struct list_job *listing)
{
	struct json json = { .out = &listing->out };

	json_begin_array(&json, NULL);
	for (size_t i = 0; i < listing->count; i++) {
		json_begin_object(&json, NULL);
		json_text(&json, "name", listing->items[i].name);
		json_text(&json, "kind", listing->items[i].kind);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_line(&json);
}

PACKED_RUN(list_run)(void *context, const struct operands *operands, struct error *err)
{
	const struct list_settings *settings = context;
	struct arena arena;

	if (perf_lack_check("every event but cpu-clock", err))
		command_say(err->text);
	if (arena_map(&arena, arena_cost(sizeof(struct list_job)), err))
		return -1;

	struct list_job *listing = arena_take(&arena, sizeof(*listing));
	struct printer *out = &listing->out;

	listing->visitor = (struct event_visitor){ add_event, &listing->events, &command_notifier };
	listing->patterns = operands->words;
	listing->events.catalog = &linked_events;
	event_providers_list(&listing->visitor);
	event_list_release(&listing->events);
	qsort(listing->items, listing->count, sizeof(listing->items[0]), compare_events);
	printer_start(out, STDOUT_FILENO);
	if (settings->as_json)
		print_json(listing);
	for (size_t i = 0; !settings->as_json && i < listing->count; i++) {
		print_spaces(out, 52 - min_u64(print_untrusted(out, listing->items[i].name), 51));
		print_format(out, "%s\n", listing->items[i].kind);
	}
	if (!listing->count)
		command_say("no event of this machine matches");

	int result = printer_finish(out, err);

	arena_unmap(&arena);
	return result;
}

static const struct option_spec options[] = {
	{ "json", 0, NULL, option_flag, offsetof(struct list_settings, as_json), "print JSON" },
	{ 0 },
};

const struct command list_command = {
	.name = "list",
	.summary = "show the events that this machine offers",
	.usage = "[--json] [PATTERN...]",
	.description =
		"PATTERN is part of a name, a glob, or a kind: hardware, cache, software, pmu\n"
		"or tracepoint. -e also takes rHEX, PMU/TERM=VALUE/, mem:ADDRESS and probes.\n"
		"\n"
		"  perflet list 'sched:*'\n",
	.options = (const struct option_group[]){ { "Options", options, 0 },
						  { NULL, via_options, 0 },
						  { 0 } },
	.settings_size = sizeof(struct list_settings),
	.run = list_run_unpacking,
};

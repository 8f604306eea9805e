/*
 * The grammar of an -e argument. What a name means is up to the providers.
 *
 *   LIST   (EVENT | [NAME]{EVENT,...}[:MODIFIERS]),...
 *   EVENT  NAME[:MODIFIERS] | NAME/TERMS/[MODIFIERS]
 */
#include <ctype.h>

#include "base/file.h"
#include "base/text.h"
#include "device/kernel/events/event_provider.h"

struct event_parser {
	struct event_request request;
	const char *next;
};

static const struct event_provider *provider_by_prefix(const struct event_catalog *catalog,
						       const char *text)
{
	for (size_t i = 0; catalog->providers[i]; i++) {
		const struct event_provider *provider = catalog->providers[i];

		for (size_t j = 0; provider->prefixes && provider->prefixes[j]; j++)
			if (text_after(text, provider->prefixes[j]))
				return provider;
	}
	return NULL;
}

/* Where an event ends, and the slashes around its terms: 0 for one that it does not have. */
struct event_shape {
	size_t length;
	size_t open;
	size_t close;
};

static struct event_shape measure_event(const char *text, bool has_terms)
{
	struct event_shape shape = { 0 };
	bool quoted = false;

	for (char letter; (letter = text[shape.length]); shape.length++) {
		bool inside = shape.open && !shape.close;

		quoted ^= inside && letter == '\'';
		if (!inside && (letter == ',' || letter == '}'))
			break;
		if (letter != '/' || quoted || !has_terms || shape.close)
			continue;
		if (inside)
			shape.close = shape.length;
		else if (!text_after(text, "mem:") ||
			 !isdigit((unsigned char)text[shape.length + 1]))
			shape.open = shape.length; /* not the length in mem:ADDRESS/LENGTH */
	}
	return shape;
}

/* Gives 0 and marks the new events as the provider's, or -1. */
static int ask_providers(const struct event_request *request, const struct event_provider *only,
			 struct error *err)
{
	struct event_list *list = request->list;
	size_t first = list->count;

	for (size_t i = 0; list->catalog->providers[i]; i++) {
		const struct event_provider *provider = list->catalog->providers[i];

		if (only ? provider != only : provider->prefixes != NULL)
			continue;

		int result = provider->parse(request, err);

		for (size_t j = first; j < list->count; j++)
			list->events[j].provider = provider;
		if (result)
			return result < 0 ? -1 : 0;
	}
	return event_fail_unknown(list, event_providers_list, "event", request->name, err);
}

/* `suffix` is the text of the terms and modifiers, as typed. */
static int finish_event(struct event_spec *spec, const struct event_request *request,
			const char *suffix, const char *modifiers, struct error *err)
{
	size_t length = strlen(spec->name);

	text_format(spec->name + length, sizeof(spec->name) - length, "%s%s",
		    length ? "" : request->name, suffix);
	if (*suffix)
		spec->settings |= SET_MODIFIERS;
	for (size_t i = 0; request->terms && i < request->terms->count; i++)
		if (!request->terms->items[i].used &&
		    event_term_apply(spec, &request->terms->items[i], err))
			return -1;
	return *modifiers ? event_apply_modifiers(spec, modifiers, err) : 0;
}

static int parse_event(struct event_parser *parser, struct error *err)
{
	const char *start = parser->next + strspn(parser->next, " \t");
	const struct event_provider *only =
		provider_by_prefix(parser->request.list->catalog, start);
	struct event_shape shape = measure_event(start, !only);
	struct event_request request = parser->request;
	struct event_terms terms;
	char typed[PATH_SIZE];
	char name[PATH_SIZE];

	if (!shape.length || shape.length >= sizeof(typed))
		return fail_usage(err, "an event is missing or too long in -e");
	parser->next = start + shape.length;
	text_copy(typed, shape.length + 1, start);
	text_copy(name, sizeof(name), text_trim(typed));
	request.name = name;

	char *colon = strrchr(name, ':');
	const char *modifiers = "";

	if (shape.open) {
		if (!shape.close)
			return fail_usage(err, "'%s' lacks its closing '/'", typed);
		name[shape.open] = name[shape.close] = '\0';
		modifiers = name + shape.close + 1 + (name[shape.close + 1] == ':');
		request.terms = &terms;
		if (event_terms_split(&terms, name + shape.open + 1, err))
			return -1;
	} else if (!only && colon && event_are_modifiers(colon + 1)) {
		*colon = '\0';
		modifiers = colon + 1;
	}

	size_t first = request.list->count;

	if (ask_providers(&request, only, err))
		return -1;
	for (size_t i = first; i < request.list->count; i++)
		if (!request.list->events[i].companion &&
		    finish_event(&request.list->events[i], &request, typed + strlen(name),
				 modifiers, err))
			return -1;
	return 0;
}

/* A group cannot span kinds of core, so on a hybrid CPU it becomes one for each kind. */
static void choose_leaders(const struct event_request *request, size_t first)
{
	struct event_spec *events = request->list->events;
	size_t end = request->list->count;
	bool split = false;

	for (size_t i = first; i < end; i++)
		for (size_t j = first; j < i; j++)
			split |= events[i].core && events[j].core &&
				 !text_equal(events[i].pmu, events[j].pmu);
	for (size_t i = first; i < end; i++) {
		size_t leader = first;

		while (split && !text_equal(events[leader].pmu, events[i].pmu))
			leader++;
		events[i].leader = (uint32_t)leader;
		if (events[leader].has_cpus && !events[i].has_cpus) {
			events[i].has_cpus = true;
			events[i].cpus = events[leader].cpus;
		}
		if (split && leader == i && !events[i].core)
			notify(request->notifier,
			       "%s is not grouped with the events that each kind of core counts",
			       events[i].name);
	}
}

static int parse_group(struct event_parser *parser, struct error *err)
{
	struct event_list *list = parser->request.list;
	size_t first = list->count;
	char modifiers[32] = "";

	do {
		parser->next++;
		if (parse_event(parser, err))
			return -1;
	} while (*parser->next == ',');
	if (*parser->next != '}')
		return fail_usage(err, "a group in -e lacks its closing '}'");
	if (*++parser->next == ':') {
		size_t length = strcspn(++parser->next, ",");

		text_copy_part(modifiers, sizeof(modifiers), parser->next, length);
		parser->next += length;
	}
	choose_leaders(&parser->request, first);
	for (size_t i = first; modifiers[0] && i < list->count; i++) {
		if (event_apply_modifiers(&list->events[i], modifiers, err))
			return -1;
		event_name_add_modifiers(&list->events[i], modifiers);
	}
	return 0;
}

int event_list_parse_with_fetches(struct event_list *list, const char *text,
				  const char *const *fetches, size_t fetch_count,
				  const struct notifier *notifier, struct error *err)
{
	struct event_parser parser = { { list, .fetches = fetches, fetch_count, notifier, false },
				       text };

	for (;; parser.next++) {
		const char *brace = parser.next + strcspn(parser.next, "{,:/");

		if (*brace == '{')
			parser.next = brace;
		if (*brace == '{' ? parse_group(&parser, err) : parse_event(&parser, err))
			return -1;
		if (!*parser.next)
			return 0;
		if (*parser.next != ',')
			return fail_usage(err, "unexpected '%s' in -e", parser.next);
	}
}

int event_list_parse(struct event_list *list, const char *text, const struct notifier *notifier,
		     struct error *err)
{
	return event_list_parse_with_fetches(list, text, NULL, 0, notifier, err);
}

/* The list of events, and what is done for all of them through their providers. */
#include "device/kernel/events/event_spec.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "device/kernel/events/event_provider.h"

#include "device/kernel/tracefs.h"

struct event_spec *event_list_add(struct event_list *list, uint32_t type, uint64_t config,
				  struct error *err)
{
	if (list->count == MAX_EVENTS) {
		error_set(err, 0, true, "more than %d events\nname fewer, or narrow the pattern",
			  MAX_EVENTS);
		return NULL;
	}

	struct event_spec *spec = &list->events[list->count];

	memset(spec, 0, sizeof(*spec));
	spec->index = spec->leader = (uint32_t)list->count++;
	spec->roles = ROLE_SAMPLED;
	spec->attr.size = PERF_ATTR_SIZE_VER7;
	spec->attr.type = type;
	spec->attr.config = config;
	spec->attr.exclude_guest = 1;
	return spec;
}

int event_list_tracefs(struct event_list *list, struct error *err)
{
	if (!list->has_tracefs)
		list->tracefs = tracefs_open(err);
	list->has_tracefs = list->tracefs >= 0;
	return list->tracefs;
}

int event_list_put_formats(const struct event_list *list, struct sink *sink,
			   struct record_buffer *buffer, struct error *err)
{
	struct tracefs_writer formats = { list->tracefs, sink, buffer, false, false };

	for (size_t i = 0; i < list->count; i++) {
		const struct event_spec *spec = &list->events[i];

		if (spec->tracepoint[0] &&
		    tracefs_put_format(&formats, spec->tracepoint, spec->attr.config, err))
			return -1;
	}
	return 0;
}

void event_list_release(struct event_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		struct event_spec *spec = &list->events[i];

		if (spec->provider && spec->provider->release)
			spec->provider->release(list, spec);
		spec->provider = NULL;
		free(spec->fetches);
		spec->fetches = NULL;
	}
	if (list->has_tracefs)
		close(list->tracefs);
	list->has_tracefs = false;
}

void event_providers_list(struct event_visitor *visitor)
{
	for (const struct event_provider *const *provider = visitor->list->catalog->providers;
	     *provider; provider++) {
		if ((*provider)->list)
			(*provider)->list(visitor);
	}
}

struct suggestion_search {
	struct event_visitor visitor;
	struct suggestion suggestion;
};

/* A name also counts without its system or PMU: "sched_switch" suggests "sched:sched_switch". */
static void offer_name(struct event_visitor *visitor, const char *name, const char *kind)
{
	struct suggestion *suggestion = &((struct suggestion_search *)visitor)->suggestion;
	const char *separator = strpbrk(name, ":/");
	unsigned before = suggestion->best[0] ? suggestion->distance : UINT32_MAX;
	char part[EVENT_NAME_SIZE];

	(void)kind;
	suggestion_offer(suggestion, name);
	if (separator) {
		text_copy(part, sizeof(part), separator + 1);
		part[strcspn(part, "/")] = '\0';
		suggestion_offer(suggestion, part);
	}
	if (suggestion->best[0] && suggestion->distance < before)
		text_copy(suggestion->best, sizeof(suggestion->best), name);
}

int event_fail_unknown(struct event_list *events, void (*list)(struct event_visitor *visitor),
		       const char *what, const char *typed, struct error *err)
{
	struct suggestion_search search = { { offer_name, events, NULL }, { .typed = typed } };

	list(&search.visitor);
	error_set(err, 0, true, "unknown %s '%s'\n", what, typed);
	if (search.suggestion.best[0])
		error_append(err, "did you mean '%s'? ", search.suggestion.best);
	error_append(err, "`perflet list` shows what this machine offers");
	return -1;
}

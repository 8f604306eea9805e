/* A kind of event. Adding one is a file with its provider, and a line in modes/events.c. */
#ifndef DEVICE_KERNEL_EVENTS_EVENT_PROVIDER_H
#define DEVICE_KERNEL_EVENTS_EVENT_PROVIDER_H

#include "device/kernel/events/event_spec.h"
#include "device/kernel/events/event_terms.h"

/* One event of an -e argument. Its texts last until parse() returns. */
struct event_request {
	struct event_list *list;
	const char *name; /* without terms and modifiers, unless the provider has prefixes */
	struct event_terms *terms;  /* NULL without slashes; what is left unused is an error */
	const char *const *fetches; /* the strings last as long as the list */
	size_t fetch_count;
	const struct notifier *notifier;
	bool trusted; /* a probe's name ends in %trusted */
};

struct event_visitor {
	/* `kind` is such as "hardware". */
	void (*visit)(struct event_visitor *visitor, const char *name, const char *kind);
	struct event_list *list; /* for its tracefs */
	const struct notifier *notifier;
};

/* Every callback but parse() may be NULL. */
struct event_provider {
	/*
	 * NULL, or a list such as "sdt:" that NULL ends. An event that starts with one is this
	 * provider's alone, and comes whole: up to the next ',' or '}', with any '/' and ':'.
	 */
	const char *const *prefixes;

	/*
	 * Adds events with event_list_add() and gives 1; gives 0 for a name that is not its kind,
	 * or -1. An event that it leaves unnamed is named as it was typed.
	 */
	int (*parse)(const struct event_request *request, struct error *err);

	/* Visits the names that this machine offers. */
	void (*list)(struct event_visitor *visitor);

	/* Called for each of its events, also for those of a failed parse. */
	void (*release)(struct event_list *list, struct event_spec *spec);
};

/* The kinds of event that a build has. */
struct event_catalog {
	const struct event_provider *const *providers; /* asked in this order; NULL ends them */

	/* Gives an event of a named PMU its defaults, before the event's own terms apply. */
	int (*set_pmu_defaults)(struct event_spec *spec, struct error *err);
};

/* Hardware, cache and software events, and raw codes. */
extern const struct event_provider generic_provider;

void event_providers_list(struct event_visitor *visitor);

/* Fails with "unknown WHAT 'TYPED'", and the closest name that `list` visits. */
int event_fail_unknown(struct event_list *events, void (*list)(struct event_visitor *visitor),
		       const char *what, const char *typed, struct error *err);

/* Applies letters such as "upp". Those of a group add to its members' own. */
int event_apply_modifiers(struct event_spec *spec, const char *letters, struct error *err);
bool event_are_modifiers(const char *letters);
int event_fail_modifiers(const char *text, struct error *err);

/* Adds letters to the modifiers in an event's name. */
void event_name_add_modifiers(struct event_spec *spec, const char *letters);

#endif

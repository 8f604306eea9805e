/* What stands between the slashes of an event, as in cpu/event=0x3c,period=1000/. */
#ifndef DEVICE_KERNEL_EVENTS_EVENT_TERMS_H
#define DEVICE_KERNEL_EVENTS_EVENT_TERMS_H

#include "device/kernel/events/event_spec.h"

#define MAX_TERMS 32

struct event_term {
	const char *key;
	const char *value; /* NULL where it has no '=' */
	bool used;	   /* by the event's provider */
};

struct event_terms {
	size_t count;
	struct event_term items[MAX_TERMS];
};

/* Cuts `text` up in place. A value may be in single quotes. */
int event_terms_split(struct event_terms *terms, char *text, struct error *err);

/* A term without a value is 1. */
int event_term_number(const struct event_term *term, uint64_t *value, struct error *err);

/* The attribute's "config", "config1", "config2" or "config3"; NULL for any other name. */
uint64_t *event_config_word(struct event_spec *spec, const char *name);

/* Whether every kind of event takes this term. */
bool event_term_is_generic(const struct event_term *term);

/* Applies such a term, and refuses any other. */
int event_term_apply(struct event_spec *spec, const struct event_term *term, struct error *err);

#endif

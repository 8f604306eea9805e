/*
 * Larger dumps, for as long as they hold a command's deep stacks whole, or those change too fast to
 * be read afterwards. The size of an event's dump is fixed, so the event has a twin on each CPU,
 * and the two take turns. Unlike a new period, turning an event on or off reaches the copies that
 * threads have inherited.
 */
#ifndef DEVICE_FEATURES_DEEP_STACKS_LONG_DUMPS_H
#define DEVICE_FEATURES_DEEP_STACKS_LONG_DUMPS_H

#include "device/recorder/drain.h"

/* With the rest of a sample, eight fit a ring of 512 KiB. */
#define LONG_DUMP_SIZE (62 * KIB)

/* All zeros is a recording without twins. */
struct long_dumps {
	size_t first_twin; /* among the sampler's counters; the twins are the last */
	bool is_needed;	   /* set by the owner, whenever a sample needs them or gains by them */
	bool is_on;
	uint64_t off_at;
	uint64_t repeat_at; /* or 0 */
	/* In the last switch, both twins ran from `began` to `ended`. Each counts on its side of
	 * `cut`. */
	uint64_t began, cut, ended;
};

/* Gives twins to the first event, where that is possible. Call it before the command starts. */
void long_dumps_open(struct long_dumps *dumps, struct event_plan *plan, struct drain *drain);

/* Whether a sample of the first event is from the twin whose turn it was not, during a switch. */
bool long_dumps_is_double(const struct long_dumps *dumps, const struct event_plan *plan,
			  const struct sample *sample);

/* After each pass. */
void long_dumps_switch(struct long_dumps *dumps, struct drain *drain, uint64_t now);

#endif

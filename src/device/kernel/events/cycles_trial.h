/*
 * Finds out whether cycles can be sampled, by sampling them. That an event opens and counts proves
 * nothing: a PMU may have no interrupt, or a board may give it the wrong one, on some CPUs or all.
 */
#ifndef DEVICE_KERNEL_EVENTS_CYCLES_TRIAL_H
#define DEVICE_KERNEL_EVENTS_CYCLES_TRIAL_H

#include "device/kernel/events/event_open.h"

/*
 * Tries a `cycles` event on the first eight of its CPUs that the caller may run on, and sets its
 * `rate`. Returns NULL, or words that go on from "this machine". It takes about a millisecond
 * where cycles work, and 50 where they give no sample.
 */
const char *cycles_try(const struct event_opener *opener, struct event_spec *cycles);

#endif

/*
 * --sched, and the trigger delay:TIME. The scheduler's events come through a tracefs instance,
 * where one costs a third of what it does as a perf event. Perf events give only stacks, by
 * sampling, and none of them is bound to a thread, which would slow each of its switches.
 */
#ifndef DEVICE_FEATURES_SCHED_SCHED_H
#define DEVICE_FEATURES_SCHED_SCHED_H

#include "device/recorder/feature.h"

struct sched_settings {
	bool asked;
	uint64_t trigger; /* a delay this long fires one; or 0 */
};

extern const struct feature sched_feature;
extern const struct option_spec sched_options[];

/* For what follows "--trigger delay:". */
int sched_set_trigger(struct sched_settings *settings, const char *time, struct error *err);

#endif

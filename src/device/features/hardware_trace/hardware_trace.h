/* Records the AUX areas that trace units write to: Intel PT, CoreSight, SPE and others. */
#ifndef DEVICE_FEATURES_HARDWARE_TRACE_HARDWARE_TRACE_H
#define DEVICE_FEATURES_HARDWARE_TRACE_HARDWARE_TRACE_H

#include "base/file.h"
#include "device/recorder/feature.h"

struct hardware_trace_settings {
	const char *snapshot;	/* -S: a size, or "" */
	const char *aux_sample; /* a size, or "" */
	bool kcore;
	bool per_thread;

	/* Planned from those. */
	size_t area_count;
	char address_filter[PATH_SIZE]; /* as the kernel takes it */
};

extern const struct feature hardware_trace_feature;
extern const struct option_spec hardware_trace_options[];

/* For the event catalog: gives a trace unit's event its defaults, and leaves others alone. */
int hardware_trace_set_defaults(struct event_spec *spec, struct error *err);

#endif

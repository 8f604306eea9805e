/* Probes in programs and in the kernel, as events. docs/probes.md has the syntax. */
#ifndef DEVICE_FEATURES_PROBES_PROBES_H
#define DEVICE_FEATURES_PROBES_PROBES_H

#include "device/kernel/events/event_provider.h"
#include "device/recorder/feature.h"

#define PROBE_PREFIXES "sdt:", "probe:", "uprobe:", "kprobe:"

extern const struct event_provider probe_provider;

/* Says where samples hold the values of probes, and removes those that a killed perflet left. */
extern const struct feature probes_feature;

#endif

/* The kinds of event beyond the generic ones: those of named PMUs, breakpoints and tracepoints. */
#ifndef DEVICE_FEATURES_EVENTS_EVENTS_H
#define DEVICE_FEATURES_EVENTS_EVENTS_H

#include "device/kernel/events/event_provider.h"
#include "device/recorder/feature.h"

extern const struct event_provider breakpoint_provider, pmu_provider, tracepoint_provider;

/* Carries the formats of the tracepoints in the recording. */
extern const struct feature events_feature;

#endif

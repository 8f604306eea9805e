/* Records that make a stream stand alone, also for a stream that is written without a recorder. */
#ifndef DEVICE_RECORDER_MACHINE_H
#define DEVICE_RECORDER_MACHINE_H

#include "device/kernel/events/event_spec.h"

/* The kernel, the host, the CPUs and the boot. The sink's failures are its own to keep. */
void describe_system(struct sink *sink, struct record_buffer *buffer);

/* An event's name, attributes and id. */
void describe_event(struct sink *sink, struct record_buffer *buffer, const struct event_spec *spec);

#endif

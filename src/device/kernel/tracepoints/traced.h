/* Tracepoints that a feature adds for its own use, and what it reads from their samples. */
#ifndef DEVICE_KERNEL_TRACEPOINTS_TRACED_H
#define DEVICE_KERNEL_TRACEPOINTS_TRACED_H

#include "device/recorder/recorder.h"

/* Adds an event that is not shown as samples. NULL if this kernel or this user cannot have it. */
struct event_spec *traced_add(struct recorder *recorder, const char *name, const char *fetch,
			      uint32_t roles, struct error *err);

struct raw_field {
	uint8_t offset;
	uint8_t size; /* 0 if there is no such field */
};

/* `declarator` is how the format's line for it ends, such as " pid;". */
struct raw_field raw_field_find(const struct recorder *recorder, const struct event_spec *spec,
				const char *declarator);

/* The field, or the `index`th of its size after it. */
uint64_t raw_field_read(struct raw_field field, unsigned index, const struct sample *sample);

#endif

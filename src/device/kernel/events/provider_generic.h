/* The events that the kernel names alike on every machine. */
#ifndef DEVICE_KERNEL_EVENTS_PROVIDER_GENERIC_H
#define DEVICE_KERNEL_EVENTS_PROVIDER_GENERIC_H

#include "base/common.h"

/* Knows hardware, cache and software events, and raw codes such as r1a8. */
bool generic_event_find(const char *name, uint32_t *type, uint64_t *config);

#endif

/* Moves what a tracefs instance holds into a kept event's ring, where all readers find it. */
#ifndef DEVICE_MODES_KEEP_COLLECTOR_H
#define DEVICE_MODES_KEEP_COLLECTOR_H

#include "device/modes/keep/folder.h"

enum collection {
	COLLECT_FIRST,
	COLLECT_NEW, /* writes nothing if there is nothing */
	COLLECT_LAST,
};

/* Gives tracepoints the attributes that their collected samples have. */
void collector_set_attributes(struct event_list *events);

/* The caller has the lock, and the ring open for writing. `instance` is a descriptor. */
int collector_run(struct kept *kept, int instance, enum collection collection, struct error *err);

#endif

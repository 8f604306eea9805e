/* A kept event with no process: a tracefs instance holds its tracepoints until a reader comes. */
#ifndef DEVICE_MODES_KEEP_IN_KERNEL_H
#define DEVICE_MODES_KEEP_IN_KERNEL_H

#include "device/modes/keep/collector.h"
#include "device/modes/keep/keeper.h"

/* `keeper` has been opened, and gets no recorder. */
int in_kernel_start(struct keeper *keeper, const struct event_arguments *arguments,
		    struct error *err);

/* Takes the lock, waiting for other readers, and collects. The last collection ends the event. */
int in_kernel_collect(struct kept *kept, enum collection collection, struct error *err);

#endif

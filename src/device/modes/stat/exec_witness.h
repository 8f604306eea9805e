/*
 * Tells whether a command kept its counters through its exec, which a privileged one does not. The
 * kernel takes them before it maps the program, and reports that as an exit.
 */
#ifndef DEVICE_MODES_STAT_EXEC_WITNESS_H
#define DEVICE_MODES_STAT_EXEC_WITNESS_H

#include "device/kernel/events/ring.h"
#include "device/kernel/workload.h"

/* Call it while the command is held. The ring stays closed if nothing can be told. */
void exec_witness_open(struct ring *ring, const struct workload *workload);

/* Says so if its counters were taken away. */
void exec_witness_close(struct ring *ring, const struct workload *workload,
			const struct notifier *notifier);

#endif

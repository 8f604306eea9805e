/*
 * Tells whether a command kept its counters through its exec, which a privileged one does not. Any
 * program faults in its first page, so one that has no page fault to show ran without them.
 */
#ifndef DEVICE_MODES_STAT_EXEC_WITNESS_H
#define DEVICE_MODES_STAT_EXEC_WITNESS_H

#include "device/kernel/workload.h"

/* Call it while the command is held. Returns a descriptor, or -1 if nothing can be told. */
int exec_witness_open(const struct workload *workload);

/* Says so if the command has ended and its counters were taken away. Closes the descriptor. */
void exec_witness_close(int fd, const struct workload *workload, const struct notifier *notifier);

#endif

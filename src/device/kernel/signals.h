/* Signals as events on a descriptor, so that a loop that polls can wait for them too. */
#ifndef DEVICE_KERNEL_SIGNALS_H
#define DEVICE_KERNEL_SIGNALS_H

#include "device/kernel/workload.h"

enum signal_request {
	SIGNAL_STOP = 1 << 0,	  /* SIGINT, SIGTERM or SIGHUP */
	SIGNAL_SNAPSHOT = 1 << 1, /* SIGUSR2 */
	SIGNAL_CHILD = 1 << 2,
};

/*
 * Catches those signals, except a SIGHUP that nohup ignored, and ignores SIGPIPE and
 * SIGXFSZ so that writes fail instead. Returns a descriptor that is readable after one came.
 */
int signals_catch(struct error *err);

/* After `patience` seconds a stop signal ends the process at once; never, if that is negative. */
void signals_end_waiting(int patience);

/* Whether a stop signal has ever come. Any thread may ask, and nothing is used up. */
bool signals_stop_came(void);

/* Returns the requests since the last call, and passes stop signals on to the workload, if any. */
unsigned signals_take(int fd, const struct workload *workload);

/* In place of signals_take(): the number of the next signal that came, or 0. */
int signals_next(int fd);

/* Waits for the workload's end, passing signals on. Returns its status. */
int signals_wait_for_workload(int fd, struct workload *workload);

#endif

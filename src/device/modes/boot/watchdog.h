/* A small process that logs the recorder's death, and kills a recorder that hangs. */
#ifndef DEVICE_MODES_BOOT_WATCHDOG_H
#define DEVICE_MODES_BOOT_WATCHDOG_H

#include "base/common.h"

/* Seconds until the next promise. */
enum watchdog_patience {
	WATCHDOG_DISMISSED = 0,
	WATCHDOG_RECORDING = 10,
	WATCHDOG_WRITING = 120, /* for one chunk, to stalled flash or a slow serial line */
};

/* Returns a descriptor for promises. The first, WATCHDOG_RECORDING, is made. */
int watchdog_start(void);

void watchdog_promise(int fd, enum watchdog_patience patience);

#endif

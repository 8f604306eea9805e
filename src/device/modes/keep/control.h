/* What is done to a kept event from outside. */
#ifndef DEVICE_MODES_KEEP_CONTROL_H
#define DEVICE_MODES_KEEP_CONTROL_H

#include "device/modes/keep/folder.h"

/* Returns once all is written. An event that is not running is left as it is. */
int kept_stop(struct kept *kept, struct error *err);

/* Stops it, and deletes its folder. */
int kept_remove(struct kept *kept, struct error *err);

#endif

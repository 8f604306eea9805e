/* The kernel's log, which is the only place for a message while there may be no /dev. */
#ifndef DEVICE_MODES_BOOT_KERNEL_LOG_H
#define DEVICE_MODES_BOOT_KERNEL_LOG_H

#include "base/common.h"

enum kernel_log_level {
	KERNEL_LOG_ERROR = 3, /* reaches the console in spite of `quiet` */
	KERNEL_LOG_NOTICE = 5,
};

/* Opens /dev/kmsg, or a private node for it. Gives -1 on failure. */
int kernel_log_open(int flags);

/* Logs one line, whatever the text holds. Without the right to, it goes to standard error. */
void kernel_log(enum kernel_log_level level, const char *format, ...) PRINTF_LIKE(2, 3);

#endif

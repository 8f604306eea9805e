/* Hands process 1 over to the init that the kernel would have run. */
#ifndef DEVICE_MODES_BOOT_REAL_INIT_H
#define DEVICE_MODES_BOOT_REAL_INIT_H

#include "device/modes/boot/command_line.h"

/*
 * Tries `named`, unless that is NULL, and then the kernel's own candidates, but never perflet
 * itself. Each gets its path as argv[0]. Returns, after a line in the log, only if none runs.
 */
void real_init_execute(const char *named, const struct command_line *line, char **argv);

/* Whether the root is a file system in memory, as an initramfs is. */
bool root_is_in_memory(void);

#endif

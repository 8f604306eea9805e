/*
 * --kcore: the kernel patches its code as it runs, so a trace cannot be followed through vmlinux.
 */
#ifndef DEVICE_FEATURES_HARDWARE_TRACE_KERNEL_CODE_H
#define DEVICE_FEATURES_HARDWARE_TRACE_KERNEL_CODE_H

#include "device/recorder/drain.h"

/* Fails if the code cannot be read. */
int kernel_code_check(struct error *err);

/* Puts every function of the kernel, of its modules and of BPF programs: its name and its code. */
void kernel_code_put(struct drain *drain);

#endif

#ifndef DEVICE_KERNEL_KERNEL_VERSION_H
#define DEVICE_KERNEL_KERNEL_VERSION_H

#include "base/common.h"

#define KERNEL_VERSION_OF(major, minor) ((uint32_t)((major) << 16 | (minor) << 8))

/* The running kernel's LINUX_VERSION_CODE. It is for what cannot be tried without harm. */
uint32_t kernel_version(void);

#endif

/* Where the kernel and its modules are, and their build ids. */
#ifndef DEVICE_FEATURES_KERNEL_SYMBOLS_LAYOUT_H
#define DEVICE_FEATURES_KERNEL_SYMBOLS_LAYOUT_H

#include "device/recorder/drain.h"

/* Puts their mappings. Returns false if the kernel hides its addresses. */
bool kernel_layout_describe(struct drain *drain);

#endif

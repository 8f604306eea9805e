/* Carries the kallsyms entries that the samples need, and no others. */
#ifndef DEVICE_FEATURES_KERNEL_SYMBOLS_KERNEL_SYMBOLS_H
#define DEVICE_FEATURES_KERNEL_SYMBOLS_KERNEL_SYMBOLS_H

#include "device/recorder/recorder.h"

/* Asks for the name of one more address, such as a lock's. For the drain thread. */
void kernel_symbols_want(struct recorder *recorder, uint64_t address);

#endif

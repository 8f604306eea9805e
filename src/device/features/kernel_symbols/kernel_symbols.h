/* Carries where the kernel lies, the kallsyms entries that the samples need, and no others. */
#ifndef DEVICE_FEATURES_KERNEL_SYMBOLS_KERNEL_SYMBOLS_H
#define DEVICE_FEATURES_KERNEL_SYMBOLS_KERNEL_SYMBOLS_H

#include "device/recorder/feature.h"

extern const struct feature kernel_symbols_feature;

#endif

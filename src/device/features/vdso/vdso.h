/* Stores the vDSO, which no host has as a file: our own, and that of the other word size. */
#ifndef DEVICE_FEATURES_VDSO_VDSO_H
#define DEVICE_FEATURES_VDSO_VDSO_H

#include "device/recorder/feature.h"

extern const struct feature vdso_feature;

#endif

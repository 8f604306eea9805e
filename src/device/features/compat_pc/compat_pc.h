/*
 * Before Linux 5.7.7, an arm64 kernel gives a 32-bit task's program counter only under its own
 * number for it, and not as arm's register 15. This samples both and copies the one to the other.
 * Only Arm builds have it.
 */
#ifndef DEVICE_FEATURES_COMPAT_PC_COMPAT_PC_H
#define DEVICE_FEATURES_COMPAT_PC_COMPAT_PC_H

#include "device/recorder/feature.h"

extern const struct feature compat_pc_feature OPTIONAL;

#endif

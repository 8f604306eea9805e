/* Reads the part of a thread's stack that a sample's dump has no room for. */
#ifndef DEVICE_FEATURES_DEEP_STACKS_DEEP_STACKS_H
#define DEVICE_FEATURES_DEEP_STACKS_DEEP_STACKS_H

#include "device/recorder/feature.h"

extern const struct feature deep_stacks_feature;

#endif

/*
 * A thread that sleeps in a system call when the tracing of calls or waits begins gets the samples
 * that its call and its sleep would have given. They differ from the kernel's in being of user
 * mode.
 */
#ifndef DEVICE_FEATURES_SLEEPERS_SLEEPERS_H
#define DEVICE_FEATURES_SLEEPERS_SLEEPERS_H

#include "device/recorder/feature.h"

extern const struct feature sleepers_feature;

#endif

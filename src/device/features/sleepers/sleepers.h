/*
 * A thread that sleeps in a system call when the recording begins gets the samples that its call
 * and its sleep would have given. They differ from the kernel's in being of user mode.
 */
#ifndef DEVICE_FEATURES_SLEEPERS_SLEEPERS_H
#define DEVICE_FEATURES_SLEEPERS_SLEEPERS_H

#include "device/recorder/recorder.h"

/* Call it once the events are enabled, so that no sleep ends unseen. */
void sleepers_describe(struct recorder *recorder);

#endif

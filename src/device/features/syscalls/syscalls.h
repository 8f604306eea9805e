/* --syscalls: entries and exits, the names of their numbers, and the paths of descriptors. */
#ifndef DEVICE_FEATURES_SYSCALLS_SYSCALLS_H
#define DEVICE_FEATURES_SYSCALLS_SYSCALLS_H

#include "device/recorder/feature.h"

struct syscalls_settings {
	const char *patterns; /* names with commas; "" for all; NULL for none */
};

extern const struct feature syscalls_feature;
extern const struct option_spec syscalls_options[];

#endif

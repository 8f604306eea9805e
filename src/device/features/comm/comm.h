/* --comm: of all that the events see, only programs of one name and their children are kept. */
#ifndef DEVICE_FEATURES_COMM_COMM_H
#define DEVICE_FEATURES_COMM_COMM_H

#include "device/recorder/feature.h"

struct comm_settings {
	const char *name;
};

extern const struct feature comm_feature;
extern const struct option_spec comm_options[];

#endif

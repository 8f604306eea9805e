/* --embed: stores the unwind tables and symbols of the files that samples touch. */
#ifndef DEVICE_FEATURES_EMBED_EMBED_H
#define DEVICE_FEATURES_EMBED_EMBED_H

#include "device/recorder/feature.h"

struct embed_settings {
	bool asked;
};

extern const struct feature embed_feature;
extern const struct option_spec embed_options[];

#endif

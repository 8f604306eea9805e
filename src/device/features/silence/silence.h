/* Says why a recording has no samples, or none with what -d or -W asked for. */
#ifndef DEVICE_FEATURES_SILENCE_SILENCE_H
#define DEVICE_FEATURES_SILENCE_SILENCE_H

#include "device/recorder/feature.h"

extern const struct feature silence_feature;

#endif

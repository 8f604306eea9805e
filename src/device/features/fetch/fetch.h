/* --fetch: values that are read at each sample. Its settings are the struct event_arguments. */
#ifndef DEVICE_FEATURES_FETCH_FETCH_H
#define DEVICE_FEATURES_FETCH_FETCH_H

#include "device/recorder/feature.h"

extern const struct feature fetch_feature;
extern const struct option_spec fetch_options[];

#endif

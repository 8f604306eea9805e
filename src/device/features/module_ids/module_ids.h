/* Reads the build id, or else a fingerprint, of each mapped file that the kernel gave none for. */
#ifndef DEVICE_FEATURES_MODULE_IDS_MODULE_IDS_H
#define DEVICE_FEATURES_MODULE_IDS_MODULE_IDS_H

#include "device/recorder/feature.h"

extern const struct feature module_ids_feature;

#endif

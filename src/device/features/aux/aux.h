/* Records hardware traces. These are for the drain thread, and do nothing without -S. */
#ifndef DEVICE_FEATURES_AUX_AUX_H
#define DEVICE_FEATURES_AUX_AUX_H

#include "device/recorder/recorder.h"

/* Stops the unit, until what its areas hold has been moved into the stream. */
void aux_request_snapshot(struct recorder *recorder);
bool aux_snapshot_is_pending(const struct recorder *recorder);

#endif

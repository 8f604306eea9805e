/* Moves records from the kernel's rings to the feed, merged by time. */
#ifndef DEVICE_RECORDER_DRAIN_H
#define DEVICE_RECORDER_DRAIN_H

#include "device/recorder/recorder.h"

/* Takes what the rings hold now. Metadata that the feed has no room for stays in its ring. */
void drain_rings(struct recorder *recorder);

/* The same for one ring that a feature has of its own. */
void drain_ring(struct recorder *recorder, struct ring *ring);

/* After the events are disabled: takes everything, and the losses that no record has told. */
void drain_to_the_end(struct recorder *recorder);

/* Passes a sample through the features and into the stream, as one from a ring is. */
void drain_offer_sample(struct recorder *recorder, uint32_t event, struct sample *sample);

#endif

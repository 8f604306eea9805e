/*
 * What a sampler hands its records to. A sampler gives samples, and task and mapping records, in
 * the kernel's layout and roughly in the order of time, so nothing above knows where they are from.
 * All calls are made on the drain thread.
 */
#ifndef DEVICE_SAMPLERS_SAMPLER_CLIENT_H
#define DEVICE_SAMPLERS_SAMPLER_CLIENT_H

#include "format/own_records.h"

struct sampler_client {
	/* `event` is an index in the event list. The sample's memory lasts for the call. */
	void (*take_sample)(struct sampler_client *client, uint32_t event, struct sample *sample);

	/* Returns false when there is no room now. The sampler then offers the record again. */
	bool (*take_record)(struct sampler_client *client, const struct perf_event_header *record);

	void (*take_loss)(struct sampler_client *client, enum loss_cause cause, uint64_t count);

	uint64_t *newest_time; /* the sampler raises this to the time of each record */
};

#endif

/*
 * What a stream holds, in numbers: all that can be said without the recorded programs, so a device
 * can say it too. It uses the heap.
 */
#ifndef READ_SUMMARY_SUMMARY_H
#define READ_SUMMARY_SUMMARY_H

#include "read/catalog.h"
#include "read/summary/places.h"
#include "read/trigger.h"

/* All zeros is an empty summary. */
struct summary {
	uint64_t samples; /* of the events that the user asked for */
	uint64_t throttles;
	uint64_t first_time;
	uint64_t last_time;
	uint64_t started_at; /* real time, or 0 */
	uint64_t weight; /* of `samples`: their periods, or 1 each if they are of several events */
	bool has_first_cpu;
	uint64_t first_cpu;    /* the first PROPERTY_RECORDER_CPU */
	uint64_t recorder_cpu; /* nanoseconds since then, or 0 if that is not known */
	uint64_t aux_bytes;
	uint32_t aux_type; /* as the AUXTRACE_INFO record has it */
	char *end_reason;  /* NULL for a stream that was cut */

	/* The stream holds a :S group's samples as readings, and the recorder counts those. */
	uint64_t readings;
	uint64_t samples_of_readings;

	struct map counter_totals; /* see counter_readings.h */
	struct stream_trigger trigger;
	struct catalog catalog;
	struct places places;
	uint64_t lost[LOSS_CAUSE_COUNT];
	uint64_t event_samples[MAX_EVENTS];
};

void summary_see(struct summary *summary, const struct perf_event_header *record);
void summary_free(struct summary *summary);

uint64_t summary_lost(const struct summary *summary);

/* The name of the unit that wrote the hardware trace, or NULL if there is none. */
const char *summary_aux_unit(const struct summary *summary, char *buffer, size_t size);

#endif

/* Records for what was there before the recording began, so that the stream stands alone. */
#ifndef DEVICE_RECORDER_SYNTHESIS_H
#define DEVICE_RECORDER_SYNTHESIS_H

#include "device/recorder/recorder.h"

/*
 * What no sample can be read without: the architecture and the events, and a clock reading. Each
 * segment repeats it, but for a long list of events unless `all` is set.
 */
void synthesize_essentials(struct recorder *recorder, bool all);

/* The machine, the run and the tracepoint formats. */
void synthesize_machine(struct recorder *recorder);

void synthesize_property(struct recorder *recorder, const char *key, const char *value);

/* Parts of those, for a stream that has no recorder. The sink's failures are its own to keep. */
void synthesize_system(struct sink *sink, struct record_buffer *buffer);
void synthesize_event(struct sink *sink, struct record_buffer *buffer,
		      const struct event_spec *spec);

/* Where the kernel and its modules are. Returns false if the kernel hides that. */
bool synthesize_kernel(struct recorder *recorder);

/* The threads and executable mappings of every process that is being recorded. */
void synthesize_tasks(struct recorder *recorder);
void synthesize_process(struct recorder *recorder, int pid);

#endif

/* The last seconds of one process, kept until the stream shows whether a trigger was about it. */
#ifndef HOST_RESOLVE_STAGES_TRIGGER_PROCESS_LOG_H
#define HOST_RESOLVE_STAGES_TRIGGER_PROCESS_LOG_H

#include "host/resolve/model/trigger_story.h"

/* All zeros is an empty one. */
struct process_log {
	struct past past;
	VECTOR(struct thread_stack) at_crash;
	/* The last sample that had callers, and a copy of its user frames. */
	const struct thread *last_thread;
	uint64_t last_time;
	enum stack_end last_end;
	VECTOR(const struct frame *) last_frames;
	struct map libraries;  /* by a hash of the path */
	uint64_t described_at; /* mappings with this time were read from /proc, and are not new */
};

/* Takes a sample of the CPU's time. */
void process_log_add_sample(struct process_log *log, const struct resolved *sample);
/* Makes it the last sample, if it has callers. */
void process_log_note_stack(struct process_log *log, const struct resolved *sample);
void process_log_add_call(struct process_log *log, const struct resolved *call);

/* The process that a task or mapping record tells of, or 0 for any other record. */
uint32_t process_log_owner(const struct perf_event_header *record);
void process_log_add_record(struct process_log *log, const struct perf_event_header *record,
			    uint64_t time);

/* Moves to `past` what happened within STORY_SPAN before `time`. */
void process_log_give_past(struct process_log *log, uint64_t time, struct past *past);

/* Frees a log that is on the heap. */
void process_log_destroy(void *log);

#endif

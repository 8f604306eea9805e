/* Perfetto's tracks and the slices on them. */
#ifndef HOST_OUTPUT_PERFETTO_TRACKS_H
#define HOST_OUTPUT_PERFETTO_TRACKS_H

#include "host/output/perfetto/schema.h"
#include "host/output/perfetto/sequence.h"

/* The slices of one track must nest, so each kind has a track of its own beneath the thread. */
enum track_kind {
	TRACK_OF_PROCESS,
	TRACK_OF_THREAD,
	TRACK_OF_RUNS,
	TRACK_OF_SYSCALLS,
	TRACK_OF_LOCKS,
	TRACK_OF_OFF_CPU,
	TRACK_OF_SLEEP_TOTALS,
	TRACK_OF_EVENTS,
	TRACK_OF_DELAYS,
	TRACK_OF_WAKEUPS,
	TRACK_OF_MACHINE, /* numbered by lane, not by thread */
	TRACK_OF_COUNTER, /* numbered by the caller */
	TRACK_KIND_COUNT
};

struct described_thread {
	unsigned kinds; /* those that have been described, as bits */
	const char *name;
	const char *process_name;
};

/* Start with { .sequence = ... }. */
struct tracks {
	struct sequence *sequence;
	VECTOR(struct described_thread) threads; /* by id */
	VECTOR(uint64_t) lane_ends;
	uint64_t arrow_count;
	bool stacks_declared;
};

void tracks_free(struct tracks *tracks);

/* Each describes the track if it is new or has a new name, and gives its uuid. */
uint64_t tracks_of_thread(struct tracks *tracks, const struct thread *thread, enum track_kind kind,
			  uint64_t time);
uint64_t tracks_of_machine(struct tracks *tracks, uint64_t start, uint64_t end);

/* `name` is NULL for the end of a slice. `item` gives values and a stack, and may be NULL. */
void tracks_put(struct tracks *tracks, uint64_t track, enum track_event_type type, uint64_t time,
		const char *name, const struct resolved *item);

/* An item as a slice or an instant, on its thread's track of that kind or on the machine's. */
void tracks_put_item(struct tracks *tracks, const struct resolved *item, enum track_kind kind);

struct arrow_end {
	uint64_t track;
	uint64_t time;
	const char *name;
};

/* Two instants, and what Perfetto calls a flow between them. */
void tracks_put_arrow(struct tracks *tracks, struct arrow_end from, struct arrow_end to);

/* Describes a counter's track, and gives its uuid. */
uint64_t tracks_of_counter(struct tracks *tracks, unsigned number, const char *name, uint64_t time);
void tracks_put_value(struct tracks *tracks, uint64_t track, uint64_t time, double value);

#endif

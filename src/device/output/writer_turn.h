/*
 * What a feature may do on the writer thread. Only hooks that run there get a `struct writer_turn`.
 * They may block, as reading a file does, while the drain thread goes on.
 */
#ifndef DEVICE_OUTPUT_WRITER_TURN_H
#define DEVICE_OUTPUT_WRITER_TURN_H

#include "format/own_records.h"
#include "format/stream.h"

struct writer_turn;

struct writer_totals {
	uint64_t samples;
	uint64_t lost[LOSS_CAUSE_COUNT];
	uint64_t bytes;
};

static inline uint64_t writer_totals_lost(const struct writer_totals *totals)
{
	uint64_t sum = 0;

	for (size_t cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
		sum += totals->lost[cause];
	return sum;
}

/* How things stand at this turn. */
struct turn_facts {
	struct bytes batch; /* the one that is about to be written; empty when there is none */
	bool last;	    /* the recording ends after this turn */
	bool hurried;	    /* a reader waits: put off nothing */
	bool live;	    /* see struct destination */
	bool withheld;
	size_t size_room; /* bytes left under the size limit */
	size_t room;	  /* those of them that are left to supplements until the next checkpoint */
	bool overdrawn;	  /* they have taken half as much again: put not even what samples need */
	const struct writer_totals *totals; /* of what has been written */
};

struct turn_facts turn_facts(const struct writer_turn *turn);

/* Steps through the batch's task and mapping records. Start with *position = 0. NULL at the end. */
const struct perf_event_header *turn_next_metadata(const struct writer_turn *turn,
						   size_t *position);

/* Room to build a record in. */
struct record_buffer *turn_buffer(struct writer_turn *turn);

/* Both take supplements: records of modules, names and blobs. turn_put() skips NULL. */
void turn_put(struct writer_turn *turn, const struct perf_event_header *record);
struct sink *turn_sink(struct writer_turn *turn);

void turn_put_name(struct writer_turn *turn, const struct name_record *name);

/* Asks for another turn at the next tick, even if nothing is recorded until then. */
void turn_call_again(struct writer_turn *turn);

/*
 * While receiving a message: asks for a hurried turn, and then the destination's idle(), at once.
 */
void turn_hurry(struct writer_turn *turn);

#endif

/* A feed and a running writer, on a destination in memory that a test can stall or break. */
#ifndef TESTS_UNIT_SUPPORT_OUTPUT_RIG_H
#define TESTS_UNIT_SUPPORT_OUTPUT_RIG_H

#include <pthread.h>

#include "base/heap.h"
#include "device/output/feed.h"

#define RIG_DUMP_SIZE 4096

struct output_rig {
	struct arena arena;
	struct feed feed;
	struct writer *writer;
	struct destination destination;
	pthread_mutex_t gate; /* writes wait while the test holds it */
	uint64_t random;
	uint64_t offered; /* samples; each has its number as its time */

	/* Set these before rig_start(). */
	struct writer_setup setup; /* its limits */
	size_t fail_at;		   /* the one write that would pass this many bytes fails; or 0 */
	int fail_with;
	size_t name_bytes; /* each message has this many bytes of noise put as a name */

	/* The writer thread's, until rig_finish(). */
	VECTOR(uint8_t) file;
	/* What it did: B for a batch, C for a checkpoint, H for a hurried turn, or a message's
	 * byte. */
	VECTOR(char) log;
	uint64_t writer_random;
	unsigned names_with_room; /* put while the turn's facts showed some */
	unsigned names_overdrawn;

	struct writer_totals totals; /* set by rig_finish() */
};

/* What a reader finds in the file. */
struct rig_reading {
	uint64_t samples;
	uint64_t lost[LOSS_CAUSE_COUNT];
	uint64_t mappings;
	uint64_t names;
	uint64_t damaged_bytes;
	size_t shortest_dump;
	char end_reason[64];
};

struct output_rig *rig_create(void);
void rig_start(struct output_rig *rig);
void rig_free(struct output_rig *rig);

/* Offers a sample with a dump of noise, which cannot be coded any smaller. */
void rig_put_sample(struct output_rig *rig, size_t dump_size);
bool rig_put_mapping(struct output_rig *rig);

/* The message '!' asks for a hurried turn. */
bool rig_post(struct output_rig *rig, char message);

/* Flushes, and waits until the writer has taken every batch. */
void rig_settle(struct output_rig *rig);

/* Ends the recording, and reads it. Fails the test unless samples are whole and in order. */
struct rig_reading rig_finish(struct output_rig *rig);

#endif

/* The readings of threads' stacks that the recorder made, put together from their pieces. */
#ifndef HOST_UNWIND_OUTER_READINGS_H
#define HOST_UNWIND_OUTER_READINGS_H

#include "base/heap.h"
#include "base/map.h"
#include "format/outer_stack.h"
#include "host/unwind/stack/frame.h"

/* A thread's stack at one moment, up to its top. */
struct stack_reading {
	uint64_t time;
	uint32_t tid;
	struct dump dump;
	VECTOR(uint8_t) bytes;
	struct stack_reading *earlier; /* of the same thread */
	struct stack_reading *later;
	struct stack_reading *next_to_go; /* of any thread */

	/* The last junction that it was asked about, and the answer: see junction_path_in(). */
	uint64_t junction;
	uint64_t path;
};

/* All zeros is an empty one. */
struct readings {
	struct map newest; /* by thread */
	struct stack_reading *oldest;
	struct stack_reading *last;
	size_t size; /* of them all */
};

void readings_free(struct readings *readings);

/* Pieces come in the order of the stream, and so ahead of the samples that are being unwound. */
void readings_add(struct readings *readings, const struct outer_stack_record *piece);

/* Drops those that are too old to matter to a sample of this time. */
void readings_expire(struct readings *readings, uint64_t time);

/* A thread's last reading before `time`, and its first from then on. Either may be NULL. */
void readings_around(const struct readings *readings, uint32_t tid, uint64_t time,
		     struct stack_reading **before, struct stack_reading **after);

#endif

/*
 * A junction is where a dump cuts a stack: the last frames that the dump holds. A path is the
 * frames beyond it. This finds the path that a reading shows.
 */
#ifndef HOST_UNWIND_OUTER_JUNCTION_H
#define HOST_UNWIND_OUTER_JUNCTION_H

#include "host/unwind/outer/readings.h"
#include "host/unwind/walk/history.h"

/* A return address, and where it is on the stack. */
struct return_slot {
	uint64_t address;
	uint64_t word;
};

/* A reading must hold this many of the dump's last return addresses, if the dump has them. */
#define JUNCTION_SLOTS 2

/* All zeros is an empty one. */
struct junction {
	struct stack_walk walk;
	struct position last; /* the dump's last frame */
	struct return_slot slots[JUNCTION_SLOTS];
	size_t slot_count;
	uint64_t key; /* a hash of the above */

	/* The path that was walked last. Its first frame is the dump's last. */
	struct trail path;
	enum stack_end path_end;
	uint64_t path_hash; /* 0 if there is none */
	uint64_t path_key;  /* of its junction */
	struct return_slot path_slots[UNWIND_MAX_DEPTH];
	size_t path_slot_count;
};

/* `last` is the position of the trail's last frame. */
void junction_set(struct junction *junction, const struct stack_walk *walk,
		  const struct trail *trail, const struct position *last);

/*
 * A hash of the path in a reading; or 0 if the reading lacks the junction's frames, or they are
 * only what is left of calls that have returned.
 */
uint64_t junction_path_in(struct junction *junction, struct stack_reading *reading);

/* Appends the path of a reading that has one, as guessed frames. Returns how the stack ends. */
enum stack_end junction_extend(struct junction *junction, const struct stack_reading *reading,
			       struct trail *trail);

/* A path's hash is made from its outermost frame inward, starting at 0. It is never 0. */
static inline uint64_t path_hash_add(uint64_t hash, uint64_t sp, uint64_t address)
{
	return hash_u64(hash_u64(hash + sp) ^ address) | 1;
}

#endif

/* The writer thread's part: it reads the maps of the processes that the drain thread tells it of.
 */
#ifndef DEVICE_FEATURES_JIT_FOLLOWER_H
#define DEVICE_FEATURES_JIT_FOLLOWER_H

#include <stdatomic.h>

#include "device/features/jit/needed_names.h"
#include "device/kernel/event_clock.h"

#define MAX_JIT_PROCESSES 128

struct jit_message {
	enum {
		JIT_FOLLOW,  /* `pid` has this slot since `time`, and was forked by slot `parent` */
		JIT_SAMPLED, /* it has its first sample */
		JIT_ADDRESS, /* a sample at `time` holds `address` */
		JIT_GONE,    /* no sample of it will come, and the slot is free */
		JIT_RESET,   /* addresses that were sent will be sent again */
	} kind;
	uint8_t slot;
	uint8_t parent; /* or MAX_JIT_PROCESSES */
	uint32_t pid;
	uint64_t time;
	uint64_t address;
};

/* After this many addresses comes a JIT_RESET or a checkpoint. */
#define JIT_ADDRESSES_PER_RESET (NEEDED_NAMES / 2)

struct followed_map {
	struct perf_map map; /* with no pid in a free slot */
	bool sampled;
	struct map_span newest;	   /* the lines that were read last */
	bool missed;		   /* an address has come whose sample is older than those */
	struct map_span inherited; /* the parent's map at the fork; its fd is -1 if there is none */
};

struct jit_follower {
	/* Set before the writer thread starts. */
	const struct event_clock *clock;
	size_t whole_limit; /* bytes of new lines between checkpoints that are put unasked */
	struct needed_names *needed; /* NULL where every name is put */

	/* Shared with the drain thread. */
	atomic_bool has_file[MAX_JIT_PROCESSES];
	atomic_bool incomplete;
	_Alignas(8) _Atomic uint64_t drained; /* the newest record's time */

	size_t whole_bytes; /* of that limit, used */
	uint64_t next_search;
	struct followed_map maps[MAX_JIT_PROCESSES];
};

/* These are the feature's hooks. */
void jit_follower_receive(void *state, struct writer_turn *turn, const void *message);
void jit_follower_forget(void *state, struct writer_turn *turn);
void jit_follower_supplement(void *state, struct writer_turn *turn);

#endif

/* The writer thread's part: it reads the maps of the processes that it is told of. */
#ifndef DEVICE_FEATURES_JIT_FOLLOWER_H
#define DEVICE_FEATURES_JIT_FOLLOWER_H

#include <stdatomic.h>

#include "base/shared_number.h"
#include "device/features/jit/needed_names.h"
#include "device/kernel/event_clock.h"

#define MAX_JIT_PROCESSES 128
#define MOST_ANCESTORS 8 /* that are looked for, of a process forked before the recording */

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
	uint8_t parent;	     /* its slot at the fork, or MAX_JIT_PROCESSES */
	bool sampled;
	bool changed;	     /* lines have been added since the last gap in its names */
	uint64_t newest;     /* the date of the lines that were read last, or 0 */
	uint64_t forgotten;  /* that of the last that dropped out of the history */
	uint64_t missed;     /* the oldest sample that has come after newer lines were read, or 0 */
	bool too_late;	     /* one has come that is older than the history */
	bool inherited_late; /* the parent had written to its map again before it was opened */
	struct map_span inherited; /* the parent's map at the fork; its fd is -1 if there is none */
};

#define JIT_HISTORY 256

/* A writer that lags reads lines before it hears of samples that are older than they are. */
struct jit_history {
	size_t count; /* ever */
	struct past_span {
		uint32_t slot;
		uint32_t from;
		uint32_t to; /* 0 once that file is gone */
		uint64_t time;
	} spans[JIT_HISTORY];
};

/* What it takes to put only the names that samples need. */
struct jit_tables {
	struct needed_names needed;
	struct jit_history history;
};

struct jit_follower {
	/* Set before the writer thread starts. */
	const struct event_clock *clock;
	size_t whole_limit; /* bytes of new lines between checkpoints that are put unasked */
	struct needed_names *needed; /* NULL where every name is put */
	struct jit_history *history; /* likewise */

	/* Shared with the drain thread. */
	atomic_bool has_file[MAX_JIT_PROCESSES];
	atomic_bool incomplete;
	struct shared_number drained; /* the newest record's time */

	size_t whole_bytes; /* of that limit, used */
	uint64_t next_search;
	uint64_t searches_paid; /* the time by which all searches so far are within their share */
	struct followed_map maps[MAX_JIT_PROCESSES];
};

/* These are the feature's hooks. */
void jit_follower_receive(void *state, struct writer_turn *turn, const void *message);
void jit_follower_forget(void *state, struct writer_turn *turn);
void jit_follower_supplement(void *state, struct writer_turn *turn);

#endif

/*
 * The half of decoding that needs the code. The walker follows the code from block to block, and
 * takes each decision from the trace's signals.
 */
#ifndef HOST_RESOLVE_STAGES_TRACE_PT_WALKER_H
#define HOST_RESOLVE_STAGES_TRACE_PT_WALKER_H

#include "host/resolve/stages/trace/pt/path.h"
#include "host/resolve/stages/trace/pt/signals.h"

#define RETURN_STACK_SIZE 64 /* as in the processor */

struct walker {
	struct trace *trace;
	struct blocks *blocks;
	struct trace_stream *stream; /* NULL for the slice in a sample */
	struct pt_path path;

	/* The signals to come, which the owner supplies. */
	struct signal *next;
	struct signal *end;

	struct code_block *block; /* where control is, during a run; NULL when that is not known */
	bool following;		  /* between runs: control is known to be at `address`, in `mode` */
	uint64_t address;
	uint8_t mode;
	bool complained; /* it has reported an error, and followed no code since */

	uint64_t outcomes; /* of the next branches, from bit 0 up */
	unsigned outcome_count;
	uint64_t trace_time; /* the latest time that a signal had */
	uint64_t seen_until; /* a snapshot may repeat the trace up to this time */

	/* The calls whose returns the processor may tell of with a single bit. */
	uint64_t returns[RETURN_STACK_SIZE];
	unsigned return_top;
	unsigned return_count;

	/* For noticing a loop that no signal leads out of. */
	uint64_t unguided_steps;
	const struct code_block *landmark;
};

static inline bool walker_needs_signals(const struct walker *walker)
{
	return walker->next == walker->end && !walker->outcome_count;
}

/* Only for a walker that has signals or outcomes left. */
static inline uint64_t walker_next_time(const struct walker *walker)
{
	return walker->outcome_count ? walker->trace_time : walker->next->time;
}

/* Goes on until it needs signals or the next is later than `until`. Gives 0, TRACE_WAITS or -1. */
int walker_run(struct walker *walker, uint64_t until, struct error *err);

#endif

/* The bytes of one AUX area that have arrived and are not decoded yet. */
#ifndef HOST_RESOLVE_STAGES_TRACE_COMMON_BACKLOG_H
#define HOST_RESOLVE_STAGES_TRACE_COMMON_BACKLOG_H

#include "base/heap.h"
#include "format/own_records.h"

/* Why some bytes do not continue those before them. */
enum trace_break {
	BREAK_NONE,
	BREAK_RESTART, /* the unit began anew, or a snapshot did */
	BREAK_MISSING, /* the recording lacks what came between */
};

/* All zeros is an empty one. */
struct backlog {
	struct backlog_run *first;
	struct backlog_run *last;
	VECTOR(uint64_t) gaps; /* offsets at which the unit dropped trace, in order */
	size_t gaps_passed;
	size_t size;
	bool closed; /* no more bytes will be added to the last run */
};

/* The oldest run of bytes that has no break in it. */
struct backlog_view {
	struct bytes bytes; /* valid until the backlog next changes */
	uint64_t offset;    /* within all the trace that the AUX area has held */
	uint64_t reference; /* a hardware timestamp from soon after these bytes */
	enum trace_break before;
	bool complete; /* no more will be added to them */
};

void backlog_add(struct backlog *backlog, const struct aux_record *piece, bool snapshots);
void backlog_add_gap(struct backlog *backlog, uint64_t offset);

/* Gives no bytes when it is empty. */
struct backlog_view backlog_peek(struct backlog *backlog);

/* Drops the first `size` bytes of the last view. */
void backlog_take(struct backlog *backlog, size_t size);
void backlog_free(struct backlog *backlog);

#endif

/* The spans of a timeline for which samples are missing, so that nobody can say who ran in them. */
#ifndef HOST_OUTPUT_BOOT_GAPS_H
#define HOST_OUTPUT_BOOT_GAPS_H

#include "base/heap.h"
#include "host/resolve/model/resolved.h"

#define MOST_CPUS 8192

struct boot_gap {
	uint64_t start; /* first, for sorting */
	uint64_t end;
	uint64_t earlier; /* the length of all gaps before it */
};

/* All zeros is the start. */
struct gaps {
	VECTOR(struct boot_gap) spans; /* once complete, they are in order and do not touch */
	uint64_t first_sample;	       /* or 0 */
	uint64_t last_sample;
	VECTOR(uint64_t) last_on_cpu; /* the time of each CPU's latest sample */
	bool after_loss;	      /* samples were lost, and none has come since */
};

/* Follows samples and losses, and ignores the rest. */
void gaps_see(struct gaps *gaps, const struct resolved *resolved);
void gaps_add(struct gaps *gaps, uint64_t start, uint64_t end);

/*
 * Adds the time before the first sample, and cuts all gaps to the span from `from` to `to`. The
 * time after the last sample is a gap too if samples were lost then, or if they are `steady`: that
 * is, they come from an idle machine as well.
 */
void gaps_complete(struct gaps *gaps, uint64_t from, uint64_t to, bool steady);

/* How much of a span lies in gaps. Only after gaps_complete(). */
uint64_t gaps_within(const struct gaps *gaps, uint64_t start, uint64_t end);

void gaps_free(struct gaps *gaps);

#endif

/* --itrace: what to make of an instruction trace, in perf's letters. */
#ifndef HOST_RESOLVE_STAGES_TRACE_COMMON_ITRACE_H
#define HOST_RESOLVE_STAGES_TRACE_COMMON_ITRACE_H

#include "base/error.h"

#define DEFAULT_INSTRUCTIONS 1000 /* between samples */
#define MAX_LAST_BRANCHES 1024

enum branch_class {
	BRANCHES_CALLS = 1 << 0,
	BRANCHES_RETURNS = 1 << 1,
	BRANCHES_TAIL_CALLS = 1 << 2, /* jumps to the start of another function */
	BRANCHES_OTHERS = 1 << 3,
};

enum period_unit {
	PERIOD_INSTRUCTIONS,
	PERIOD_NANOSECONDS,
	PERIOD_TICKS, /* of the time stamp counter */
};

struct itrace {
	unsigned branches; /* enum branch_class */
	uint64_t period;   /* between instruction samples; 0 for none */
	enum period_unit unit;
	uint64_t stack_depth;	/* of those samples; 0 for no stacks */
	uint64_t last_branches; /* in each of them */
	uint64_t skip;		/* how many branches and samples to leave out at the start */
	bool ptwrites;
	bool unsupported; /* asks for power or transaction events */
};

/* If `letters` is NULL, this chooses what suits an output with these `needs`. */
int itrace_parse(struct itrace *itrace, const char *letters, unsigned needs, struct error *err);

#endif

/* Counts the samples whose stacks run into modules that the host has no files for. */
#ifndef HOST_RESOLVE_SESSION_MISSING_TALLY_H
#define HOST_RESOLVE_SESSION_MISSING_TALLY_H

#include "host/resolve/model/resolved.h"
#include "host/resolve/model/resolver_options.h"

struct missing_module {
	uint64_t samples;
	uint64_t last_sample;
	const struct module *module;
};

/* All zeros is an empty one. */
struct missing_tally {
	uint64_t samples; /* how many there were so far, with the current one */
	VECTOR(struct missing_module) modules; /* by id */
};

/* Counts a module once for the sample at hand. */
void missing_tally_add(struct missing_tally *tally, const struct module *module);

/* Gives the warning, if there is cause, and empties the tally. */
void missing_tally_report(struct missing_tally *tally, const struct resolver_options *options,
			  const struct notifier *notifier);

#endif

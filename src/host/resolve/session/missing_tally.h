/* Counts the samples whose stacks run into code that the host has no files or names for. */
#ifndef HOST_RESOLVE_SESSION_MISSING_TALLY_H
#define HOST_RESOLVE_SESSION_MISSING_TALLY_H

#include "host/resolve/model/resolved.h"
#include "host/resolve/model/resolver_options.h"
#include "host/resolve/session/jit_advice.h"
#include "host/resolve/tasks/tasks.h"

struct missing_module {
	uint64_t samples;
	uint64_t last_sample;
	const struct module *module;
	const struct runtime_names *names; /* of a stream that lacked it */
};

/* All zeros is an empty one. */
struct missing_tally {
	uint64_t samples; /* how many there were so far, with the current one */
	VECTOR(struct missing_module) modules; /* by id */
	struct jit_advice generated;
};

/* Counts a module once for the sample at hand, which is of `process`. */
void missing_tally_add(struct missing_tally *tally, const struct module *module,
		       const struct runtime_names *names, const struct task *process);

/* Gives the warning, if there is cause, and empties the tally. */
void missing_tally_report(struct missing_tally *tally, const struct resolver_options *options,
			  const struct notifier *notifier);

void missing_tally_free(struct missing_tally *tally);

#endif

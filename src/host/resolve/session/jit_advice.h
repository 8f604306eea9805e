/* Counts the samples in generated code that has no names, and says how a runtime gives them. */
#ifndef HOST_RESOLVE_SESSION_JIT_ADVICE_H
#define HOST_RESOLVE_SESSION_JIT_ADVICE_H

#include "host/resolve/model/resolved.h"
#include "host/resolve/naming/runtime_names.h"

/* All zeros is an empty one. */
struct jit_advice {
	struct map processes; /* by their main thread's id */
	struct map runtimes;  /* by the version of an address space */
};

/* Counts the sample with this number once. `space` has the mappings of `process`. */
void jit_advice_add(struct jit_advice *advice, uint64_t sample, const struct runtime_names *names,
		    const struct thread *process, struct address_space *space);

/* Gives a warning for each runtime that has a notable share of so many samples. */
void jit_advice_report(const struct jit_advice *advice, uint64_t samples,
		       const struct notifier *notifier);

void jit_advice_free(struct jit_advice *advice);

#endif

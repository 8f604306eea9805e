/* Turns one stream's addresses into frames. Each distinct address is worked out once. */
#ifndef HOST_RESOLVE_NAMING_NAMER_H
#define HOST_RESOLVE_NAMING_NAMER_H

#include "host/resolve/naming/frame_store.h"
#include "host/resolve/naming/runtime_names.h"

struct namer {
	struct frame_store *store;
	struct mappings *mappings;
	struct runtime_names *names;
	struct address_space *kernel_space;
	unsigned needs; /* enum needs */
	uint64_t now;	/* names of JIT code depend on it */
	struct map sites;
};

void namer_free(struct namer *namer);

/* `pid` is the process that has the frame's mapping. */
const struct named_site *namer_user_site(struct namer *namer, uint32_t pid,
					 const struct unwound_frame *frame);
const struct named_site *namer_kernel_site(struct namer *namer, uint64_t address, bool after_call);

/* Whether code here may come to have another name while the mapping stays as it is. */
bool namer_may_rename(const struct namer *namer, struct mapping *mapping);

#endif

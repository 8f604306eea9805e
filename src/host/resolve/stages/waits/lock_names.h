/* Finds a name for a lock from its address, which is all that a wait tells of it. */
#ifndef HOST_RESOLVE_STAGES_WAITS_LOCK_NAMES_H
#define HOST_RESOLVE_STAGES_WAITS_LOCK_NAMES_H

#include "host/resolve/session/stage.h"

/* Start with the stage's host set, and the rest zero. A name lasts until the next call. */
struct lock_names {
	struct stage_host *host;
	struct map unnamed; /* what kernel locks without a symbol were first called, by address */
	char text[512];
};

/* "variable", "variable+0x28", "module+0x4040", or the address where it is in no module. */
const char *lock_name_in_process(struct lock_names *names, const struct thread *thread,
				 uint64_t address);

/* Its symbol, or else its kind and who first waited for it: "rwsem in do_mmap". */
const char *lock_name_in_kernel(struct lock_names *names, uint64_t address, uint32_t flags,
				struct stack waiter);

void lock_names_free(struct lock_names *names);

#endif

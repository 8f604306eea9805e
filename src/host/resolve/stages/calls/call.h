/* A system call from its entry to its exit, and what it does to file descriptors. */
#ifndef HOST_RESOLVE_STAGES_CALLS_CALL_H
#define HOST_RESOLVE_STAGES_CALLS_CALL_H

#include "host/resolve/model/resolved.h"
#include "host/resolve/stages/calls/call_facts.h"
#include "host/resolve/stages/calls/open_files.h"

/* What one system call number means in processes of one word size. */
struct call_kind {
	char name[32];
	bool hidden; /* not shown: it was recorded only to follow descriptors */
	struct call_facts facts;
};

struct system_call {
	const struct call_kind *kind;
	uint32_t pid;
	uint64_t arguments[6];
	char *given_path; /* as the program wrote it, or NULL */
	char *path;	  /* what is shown, or NULL */
};

/*
 * Call these at the entry and at the exit. Each notes the call's path, if it can, and applies the
 * call's effect to `files`.
 */
void call_enter(struct system_call *call, struct open_files *files);
void call_exit(struct system_call *call, struct open_files *files, int64_t result);

/* Frees the paths. */
void call_clear(struct system_call *call);

#endif

/*
 * Gives a module back the code that was moved out of its file to the same addresses, as it is onto
 * huge pages. The kernel reports such code like a JIT's, and reports no munmap(). So it takes
 * evidence that the module is still loaded.
 */
#ifndef HOST_RESOLVE_MAPPINGS_MOVED_CODE_H
#define HOST_RESOLVE_MAPPINGS_MOVED_CODE_H

#include "host/module/address_space.h"
#include "host/resolve/mappings/mappings.h"

/* What an exec has mapped of a program's code, which may be in several segments. */
struct program_code {
	const char *path;
	struct range_tree *code; /* of struct mapping */
	bool is_loading;	 /* no other module has been mapped since the exec */
};

/* `code` was just mapped. The evidence is that a process never unloads its `program`. */
void moved_code_see_code(struct address_space *space, struct program_code *program,
			 struct mapping *code);

/* The evidence is that a module's data lies just where it belongs, after code without a name. */
void moved_code_see_data(struct address_space *space, struct mappings *mappings,
			 const struct mmap_record *data, uint64_t time);

#endif

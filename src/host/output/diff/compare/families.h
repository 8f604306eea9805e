/*
 * Which modules of the runs are builds of one program or library, and on which side the host lacks
 * them. Modules with one file name are a family. Two that are each on one side only are a family
 * too, if their names differ only in a version, or if each is the main program of its side.
 */
#ifndef HOST_OUTPUT_DIFF_COMPARE_FAMILIES_H
#define HOST_OUTPUT_DIFF_COMPARE_FAMILIES_H

#include "host/output/diff/compare/run_set.h"
#include "host/output/diff/compare/sentences.h"

struct family_member {
	struct module *module;
	bool on_side[SIDE_COUNT];
};

/* The kernel with its modules is one family, and all generated code is another. */
struct family {
	const struct module *first;
	VECTOR(struct family_member) members; /* those that may have a file on the host */
	uint64_t samples[SIDE_COUNT];	      /* with it anywhere on the stack */
	bool missing[SIDE_COUNT];	      /* in some run, none of its functions can be told */
	bool known;			      /* in some run, they can */

	uint8_t *evidence; /* by run */
	size_t last_stack; /* the number plus 1 of the last one counted in `samples` */
	struct family *joined_to;
};

struct families {
	VECTOR(struct family *) list; /* includes those that were joined to another */
	struct family **by_place;     /* NULL for code outside every module */
};

void families_find(struct families *families, const struct run_set *runs, struct sentences *notes);
void families_free(struct families *families);

static inline bool family_is_missing(const struct family *family)
{
	return family->missing[BEFORE] || family->missing[AFTER];
}

#endif

/*
 * The stacks of an HTML page, in three tables. `nodes` is a tree from the outermost frames inward,
 * and a stack is the number of its last node. A node has a site: a function as a frame showed it,
 * such as inlined or guessed. `functions` has a row for each name in a module, as `report` does.
 */
#ifndef HOST_OUTPUT_HTML_STACKS_H
#define HOST_OUTPUT_HTML_STACKS_H

#include "base/string_pool.h"
#include "host/output/common/call_tree.h"
#include "host/output/html/columns.h"

struct page_site {
	uint32_t function;
	uint32_t flags;
	const struct frame *frame; /* only with `by_address`, and only for code */
};

/* Start with zeros, and set `by_address` before the first stack. */
struct page_stacks {
	bool by_address;       /* each frame is a site of its own, so that code can be annotated */
	struct call_tree tree; /* keyed by indices of `sites` */
	VECTOR(struct page_site) sites;
	VECTOR(uint32_t) site_of_frame; /* by frame id, plus 1 */
	struct map site_numbers;	/* by all of a site's members, plus 1 */
	struct map function_numbers;	/* by the numbers of name and module in `labels`, plus 1 */
	uint32_t function_count;
	struct string_pool labels;
	struct data_column names;
	struct data_column modules;
};

uint32_t page_stacks_add(struct page_stacks *stacks, const struct resolved *item);

/* Gives `stack` one more inner frame that is no code, such as the name of a system call. */
uint32_t page_stacks_add_label(struct page_stacks *stacks, uint32_t stack, const char *name,
			       const char *module);

/* Also frees the stacks. */
void page_stacks_finish(struct page_stacks *stacks, struct page_data *data);

#endif

/* What locks and off-CPU time share: waits in groups, with who waited and who woke them. */
#ifndef HOST_OUTPUT_REPORT_WAITS_H
#define HOST_OUTPUT_REPORT_WAITS_H

#include "host/output/common/call_tree.h"
#include "host/output/common/labels.h"
#include "host/output/table/ranking.h"

#define WAITS_NEEDS (NEEDS_STACKS | NEEDS_SYMBOLS | NEEDS_INLINES)

/* All zeros is the start. A party is a node of `stacks`: a thread's name, then its functions. */
struct wait_summary {
	struct ranking groups;
	struct ranking waiters; /* by group and party */
	struct ranking wakers;
	struct call_tree stacks;
	struct string_pool thread_names;
	VECTOR(const struct frame *) frames; /* by function id: one of its frames */
	struct map group_numbers;	     /* by key; they count from 1 */
	bool are_estimates;		     /* so their number is not known */
};

uint32_t waits_party(struct wait_summary *waits, const struct thread *thread,
		     const struct stack *stack);

/* Counts a wait in `group`, which is one of `groups`. */
void waits_count(struct wait_summary *waits, struct rank *group, const struct resolved *resolved);

/* Shows a heading and `table`, whose rows each start with a rank of `groups`, in their order. */
void waits_show_table(struct wait_summary *waits, struct view *view, const char *title,
		      struct table *table);

/* Then this shows the stacks of the longest. JSON has them in the table. */
void waits_show_stacks(struct wait_summary *waits, struct view *view);

void waits_release(void *state);

#endif

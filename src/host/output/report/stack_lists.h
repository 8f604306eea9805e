/* perf's `-g flat` and `-g folded`: each hot function with its whole stacks, heaviest first. */
#ifndef HOST_OUTPUT_REPORT_STACK_LISTS_H
#define HOST_OUTPUT_REPORT_STACK_LISTS_H

#include "host/output/report/report.h"
#include "host/output/report/tree.h"

/* The tree is one of callers that keeps recursion. `limit` is on the stacks of each function. */
void stack_lists_print(struct view *view, const struct report_settings *settings,
		       const struct tree *tree, size_t limit);

#endif

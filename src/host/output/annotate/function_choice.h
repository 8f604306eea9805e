/* Which function `annotate` shows. */
#ifndef HOST_OUTPUT_ANNOTATE_FUNCTION_CHOICE_H
#define HOST_OUTPUT_ANNOTATE_FUNCTION_CHOICE_H

#include "host/output/annotate/code_hits.h"

/*
 * The hottest function that `typed` names; or if that is NULL, the hottest that is not inlined.
 * Others of that name get a notice. Fails with NULL.
 */
const struct function *function_choose(const struct code_hits *hits, const char *typed,
				       const struct notifier *notifier, struct error *err);

#endif

/* Which function `annotate` shows. */
#ifndef HOST_OUTPUT_ANNOTATE_FUNCTION_CHOICE_H
#define HOST_OUTPUT_ANNOTATE_FUNCTION_CHOICE_H

#include "host/output/annotate/code_hits.h"

/*
 * Chooses the hottest function that `typed` names, and gives a notice of the next. A mangled name,
 * an address, and NULL for the hottest of all, each choose one body.
 */
int function_choose(const struct code_hits *hits, const char *typed,
		    const struct notifier *notifier, struct code_subject *chosen,
		    struct error *err);

#endif

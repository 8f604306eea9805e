/* Finds the start of a function that has no symbol and no visible way to its return. */
#ifndef HOST_UNWIND_CODE_START_SEARCH_H
#define HOST_UNWIND_CODE_START_SEARCH_H

#include "host/unwind/code/code_rule.h"

/* Gives a RULE_INFERRED, read from the likeliest start behind the place. */
bool start_search_rule(struct explorer *explorer, const struct module_place *place,
		       struct rule *rule);

#endif

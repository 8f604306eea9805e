/* Rules for PLT stubs, which most linkers leave without unwind information. */
#ifndef HOST_UNWIND_CODE_STUB_H
#define HOST_UNWIND_CODE_STUB_H

#include "host/unwind/code/code_rule.h"

/* Gives a RULE_KNOWN if the place is in a stub. */
bool stub_rule(struct explorer *explorer, const struct module_place *place, struct rule *rule);

#endif

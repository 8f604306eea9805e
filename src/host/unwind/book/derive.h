/* Chooses among tables, well-known code and the instructions themselves, for one address. */
#ifndef HOST_UNWIND_BOOK_DERIVE_H
#define HOST_UNWIND_BOOK_DERIVE_H

#include "host/unwind/code/code_rule.h"

void derive_rule(struct explorer *explorer, const struct module_place *place, struct rule *rule);

/* `context` is the distance from the stack pointer to the registers that the signal saved. */
void derive_signal_rule(const struct unwind_target *target, int64_t context, struct rule *rule);

/* What the name of the function says: one of the kinds without terms. */
enum rule_kind rule_kind_by_name(const struct module_place *place);

#endif

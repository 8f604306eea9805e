/* Has libdw interpret a DWARF table entry, and libunwind one of EXIDX. Addresses are link-time
 * ones. */
#ifndef HOST_UNWIND_TABLES_TABLE_RULE_H
#define HOST_UNWIND_TABLES_TABLE_RULE_H

#include "host/unwind/rules/rule.h"
#include "host/unwind/tables/module_tables.h"

/* Keeps the result as a rule. False for an entry that makes no sense. */
bool table_rule(const struct module_tables *tables, const struct table_entry *entry,
		uint64_t address, struct rule *rule);

/* Lets libunwind take the step itself, in place of rule_apply(), wherever it is able to. */
enum stack_end table_step(struct module_tables *tables, uint64_t address, const struct rule *rule,
			  const struct dump *dump, const struct frame_state *frame,
			  struct frame_state *caller);

#endif

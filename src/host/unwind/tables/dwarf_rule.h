/* Makes a rule of the row that libdw finds in an entry of .eh_frame or .debug_frame. */
#ifndef HOST_UNWIND_TABLES_DWARF_RULE_H
#define HOST_UNWIND_TABLES_DWARF_RULE_H

#include "host/unwind/rules/rule.h"
#include "host/unwind/tables/table_reader.h"

/* False for an entry that makes no sense. */
bool dwarf_rule(struct table_reader *reader, const struct entry_request *request,
		struct rule *rule);

#endif

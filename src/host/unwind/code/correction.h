/* Corrects a table's rule where the table leaves instructions out. */
#ifndef HOST_UNWIND_CODE_CORRECTION_H
#define HOST_UNWIND_CODE_CORRECTION_H

#include "host/unwind/code/code_rule.h"

/* `rule` is what `entry` gives for the place. It is replaced if the code shows a better one. */
void correct_table_rule(struct explorer *explorer, const struct module_place *place,
			const struct table_entry *entry, struct rule *rule);

#endif

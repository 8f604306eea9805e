/* Small questions about the code at a link-time address. */
#ifndef HOST_UNWIND_CODE_INSPECT_H
#define HOST_UNWIND_CODE_INSPECT_H

#include "host/unwind/code/code_rule.h"

/* Whether a call ends at `address`, which has its Thumb bit. */
bool call_ends_at(const struct module_tables *module, uint64_t address, struct instruction *call);

/* Samples do not say which of its two instruction sets an ARM processor was running. */
bool is_thumb_code(const struct module_tables *module, uint64_t address);

/* Whether the place is in the code that the kernel or the dynamic loader starts a program at. */
bool is_in_entry_code(struct explorer *explorer, const struct module_place *place);

/* The landmark that holds the place, and how far into it the place is, or NULL. */
const struct landmark *landmark_at(const struct module_place *place, unsigned *offset);

#endif

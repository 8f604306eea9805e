/* Small questions about the code at a link-time address. */
#ifndef HOST_UNWIND_CODE_INSPECT_H
#define HOST_UNWIND_CODE_INSPECT_H

#include "host/unwind/code/code_rule.h"

/* Whether a call ends at `address`, which has its ISA bit. */
bool call_ends_at(const struct module_tables *module, uint64_t address, struct instruction *call);

/* Which of a target's two instruction sets the code is in, where its address does not say. */
bool is_compact_code(const struct module_tables *module, uint64_t address);

/* Whether the place is in the code that the kernel or the dynamic loader starts a program at. */
bool is_in_entry_code(struct explorer *explorer, const struct module_place *place);

/*
 * Whether the code starts by passing on a register that calls preserve. A function has no use for
 * its caller's, but makecontext() leaves the next context there.
 */
bool takes_preserved_register(struct explorer *explorer, const struct module_place *place);

/* Whether the place is in a section without code, which a segment of code may hold too. */
bool is_in_data(const struct module_place *place);

/* The landmark that holds the place, and how far into it the place is, or NULL. */
const struct landmark *landmark_at(const struct module_place *place, unsigned *offset);

#endif

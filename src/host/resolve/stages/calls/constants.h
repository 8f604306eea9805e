/* The names of the values and flags that system calls take, on one architecture. */
#ifndef HOST_RESOLVE_STAGES_CALLS_CONSTANTS_H
#define HOST_RESOLVE_STAGES_CALLS_CONSTANTS_H

#include "arch/call_abi.h"
#include "base/heap.h"
#include "base/map.h"

struct constant {
	char *name;
	uint32_t number;
	bool is_flag;
	const char *arguments; /* what follows its "(" in the list, or NULL */
};

/* A list that has been parsed: its values, and then its flags. */
struct constant_set {
	const struct constant_list *list;
	VECTOR(struct constant) constants;
};

/* Parses each list when it is first needed. Set `abi` and `arch`, or neither. */
struct constant_book {
	const struct call_abi *abi;
	const struct arch *arch;
	struct map sets;
};

/* Those of the kernel's asm-generic. They end with a list that has no name. */
extern const struct constant_list common_constants[];

/* NULL if no list has the name. The set lasts as long as the book. */
const struct constant_set *constants_find(struct constant_book *book, const char *name);
void constants_free(struct constant_book *book);

/* The value, and not the flag, that has this number; or NULL. */
const struct constant *constants_value(const struct constant_set *set, uint64_t number);

/* The number of a constant, such as "O_CLOEXEC" in the list "open". 0 if there is none. */
uint32_t constants_number(struct constant_book *book, const char *list, const char *name);

#endif

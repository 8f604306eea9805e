/*
 * The explorer follows the paths through a module's code from one address, running each instruction
 * on a symbolic machine. It steps over calls, and into the cases of a switch whose table lies in
 * the code.
 */
#ifndef HOST_UNWIND_CODE_EXPLORER_H
#define HOST_UNWIND_CODE_EXPLORER_H

#include "base/map.h"
#include "host/isa/machine.h"
#include "host/unwind/rules/rule.h"
#include "host/unwind/tables/module_tables.h"

struct code_path {
	uint64_t address;
	unsigned calls;	    /* how many calls the path has stepped over */
	uint64_t callee;    /* the target of the last call, or 0 if that was indirect */
	bool skipped_stack; /* the last instruction was a conditional change of the stack pointer */
	struct machine machine;
};

#define EXPLORER_BUDGET 8192 /* instructions */

struct explorer {
	const struct module_tables *module;
	struct code_path path;	 /* the current path, which explorer_execute() moves on */
	struct instruction last; /* the instruction that explorer_execute() last ran */
	bool gave_up;		 /* there were more instructions than the budget */

	struct explorer *inner; /* explores the called functions, to learn whether they return */
	unsigned depth;
	struct map *returns; /* what becomes of a call to each function; shared with `inner` */
	struct map openings; /* for start_search.c: where frames are opened */

	unsigned steps;
	bool path_goes_on;
	VECTOR(struct code_path) branches;
	VECTOR(struct code_path) after_calls;
	size_t next_branch;
	size_t next_after_call;
	uint32_t run;
	struct visited_address {
		uint32_t address;
		uint32_t run;
	} visits[2 * EXPLORER_BUDGET];
};

struct explorer *explorer_create(void);
void explorer_destroy(struct explorer *explorer);

void explorer_start(struct explorer *explorer, const struct module_tables *module,
		    uint64_t address);

/*
 * Moves to an instruction that no path has run yet, or returns false. Paths past fewer calls come
 * first, because a call may never return, and then what follows it belongs elsewhere.
 */
bool explorer_advance(struct explorer *explorer);
const struct instruction *explorer_execute(struct explorer *explorer);

/* False where the code shows that a call to `function` never comes back. */
bool explorer_may_return(struct explorer *explorer, const struct module_tables *module,
			 uint64_t function);

/* Empty where the module's file has no code. */
struct bytes code_at(const struct module_tables *module, uint64_t address);

/* Whether what follows a call, at `address`, is known to be no more of the caller's code. */
bool code_ends_function(const struct module_tables *module, uint64_t address);

/* Decodes one instruction by itself. */
struct instruction instruction_at(const struct module_tables *module, uint64_t address);

static inline uint64_t without_isa_bit(const struct module_tables *module, uint64_t address)
{
	return address & ~(uint64_t)module->target->isa_bit;
}

#endif

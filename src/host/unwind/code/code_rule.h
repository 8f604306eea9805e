/*
 * Rules that are read from instructions, where tables say nothing or too little. Addresses are
 * link-time ones, with the lowest bit set for Thumb and MIPS16 code.
 */
#ifndef HOST_UNWIND_CODE_CODE_RULE_H
#define HOST_UNWIND_CODE_CODE_RULE_H

#include "host/unwind/code/explorer.h"

/* Where a frame is in a module's code. */
struct module_place {
	struct module_tables *module;
	uint64_t address;
	bool after_call;
};

/* An address inside the instruction that the frame is running. */
static inline uint64_t place_instruction(const struct module_place *place)
{
	return without_isa_bit(place->module, place->address) - place->after_call;
}

/*
 * Gives a RULE_INFERRED for code without a table, from the way to its return or from its start.
 * `start` serves where there is no symbol, and may be 0.
 */
bool code_rule_infer(struct explorer *explorer, const struct module_place *place, uint64_t start,
		     struct rule *rule);

enum reach {
	REACH_NO,
	REACH_STUB,  /* it jumps to some other function at once, as a PLT stub does */
	REACH_MAYBE, /* it has paths that cannot be followed */
	REACH_YES,
};

/*
 * Whether a call to `start` leads to the place without a further call. With REACH_YES, `rule`
 * is a RULE_INFERRED or a RULE_UNKNOWN. A NULL place is one in another module.
 */
enum reach code_rule_from_start(struct explorer *explorer, const struct module_tables *module,
				uint64_t start, const struct module_place *place,
				struct rule *rule);

/* How far a register is above the stack pointer at the place, if the prologue fixes that. */
bool code_distance_from_sp(struct explorer *explorer, const struct module_place *place,
			   unsigned number, int64_t *distance);

/*
 * The place follows a call. If that is a direct one, gives the return addresses of up to `most`
 * calls which the called function makes, and returns their number.
 */
size_t code_calls_of_callee(struct explorer *explorer, const struct module_place *place,
			    uint64_t *returns, size_t most);

/* Whether the code at `start` can return as a function that is entered there would, or saves
 * the link register as one. */
bool code_is_function(struct explorer *explorer, struct module_tables *module, uint64_t start);

/* What code does, up to its first calls. */
enum sequel {
	SEQUEL_STOPS,	/* it traps, loops, or is no code */
	SEQUEL_LEAVES,	/* it calls, or goes to another module or stack */
	SEQUEL_RESUMES, /* it can return, or jump through a register, on the same stack */
};

enum sequel code_sequel(struct explorer *explorer, const struct module_tables *module,
			uint64_t start);

/* Whether the place follows a call that ends its function, or that never returns. */
bool code_is_past_the_end(struct explorer *explorer, const struct module_place *place);

/* Makes a rule of a machine that has just returned. False if too little is known. */
bool code_rule_of_return(const struct machine *machine, enum rule_kind kind, struct rule *rule);

/* Returns from the function as a rule of sums and loads says. False for any other rule. */
bool code_return_by(struct machine *machine, const struct rule *rule);

/* Returns in place of the function that a tail call goes to. */
void code_return_for_callee(struct machine *machine);

#endif

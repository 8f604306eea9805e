#include "host/unwind/code/stub.h"

#define LONGEST_STUB 12 /* instructions, with those of the PLT's header */
#define LAZY_WORDS 2	/* what x86 stubs have pushed when they reach the dynamic loader */

/* The jump that ends a stub. */
struct way_out {
	uint64_t address;
	int64_t pushed; /* on the way there */
};

static bool find_way_out(struct explorer *explorer, const struct module_tables *module,
			 uint64_t start, struct way_out *out)
{
	const struct term *sp = &explorer->path.machine.registers[module->target->sp];

	explorer_start(explorer, module, start);
	while (explorer->steps < LONGEST_STUB && explorer_advance(explorer)) {
		const struct instruction *last = explorer_execute(explorer);

		if (last->flow == FLOW_NEXT || last->flow == FLOW_JUMP)
			continue;
		*out = (struct way_out){ last->address, -(int64_t)sp->offset };
		return (last->flow == FLOW_LEAVE || last->flow == FLOW_INDIRECT) &&
		       sp->base == module->target->sp;
	}
	return false;
}

static bool is_in_stubs(const struct module_place *place)
{
	for (size_t i = 0; i < STUB_SECTIONS; i++) {
		const struct elf_span *stubs = &place->module->stubs[i];

		if (place_instruction(place) - stubs->address < stubs->bytes.size)
			return true;
	}
	return false;
}

/* A stub jumps to its function, or the first time through the header of .plt to the loader. */
bool stub_rule(struct explorer *explorer, const struct module_place *place, struct rule *rule)
{
	const struct module_tables *module = place->module;
	const struct unwind_target *target = module->target;
	uint64_t header = module->stubs[0].address | (place->address & target->isa_bit);
	struct way_out own, lazy;
	struct machine machine;
	bool is_lazy;

	if (place->after_call || !is_in_stubs(place) ||
	    !find_way_out(explorer, module, place->address, &own))
		return false;
	is_lazy = find_way_out(explorer, module, header, &lazy) && lazy.pushed &&
		  lazy.address == own.address;
	if (is_lazy && target->link != NO_REGISTER) {
		code_rule_from_start(explorer, module, header, place, rule);
		if (rule->kind != RULE_INFERRED)
			return false;
		rule->kind = RULE_KNOWN;
		return true;
	}
	machine_start(&machine, target);
	if (is_lazy)
		machine_add(&machine, target->sp, target->sp,
			    (int64_t)LAZY_WORDS * target->word_size - own.pushed);
	code_return_for_callee(&machine);
	return (is_lazy || !own.pushed) && code_rule_of_return(&machine, RULE_KNOWN, rule);
}

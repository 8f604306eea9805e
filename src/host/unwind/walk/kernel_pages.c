#include "host/unwind/walk/kernel_pages.h"

#include "base/text.h"
#include "host/unwind/book/derive.h"
#include "host/unwind/walk/calls.h"

static void rule_of_routine(const struct unwind_target *target,
			    const struct kernel_routine *routine, struct rule *rule)
{
	struct machine machine;

	if (routine->context) {
		derive_signal_rule(target, routine->context, rule);
		return;
	}
	machine_start(&machine, target);
	code_return_for_callee(&machine);
	for (unsigned number = 0; routine->pops >> number; number++) {
		if (!(routine->pops & bit(number)))
			continue;
		machine_load(&machine, number, target->sp, 0);
		machine_add(&machine, target->sp, target->sp, target->word_size);
	}
	code_rule_of_return(&machine, RULE_KNOWN, rule);
}

bool kernel_pages_step(const struct stack_walk *walk, const struct position *from,
		       struct position *to)
{
	const struct unwind_target *target = walk->process.target;
	const struct mapping *mapping = from->site.mapping;

	for (size_t i = 0; mapping && i < target->kernel_routine_count; i++) {
		const struct kernel_routine *routine = &target->kernel_routines[i];
		uint64_t offset = from->frame.pc - mapping->start;
		struct rule rule;

		if (offset < routine->start || offset >= routine->end ||
		    !text_equal(mapping->module->path, routine->page))
			continue;
		rule_of_routine(target, routine, &rule);
		if (!routine->is_certain)
			rule.kind = RULE_INFERRED;
		rule_finish(&rule, target);
		if (step_by_rule(walk, &rule, from, to) == STEPPED && is_return_address(to))
			return true;
	}
	return false;
}

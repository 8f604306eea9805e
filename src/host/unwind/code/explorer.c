#include "host/unwind/code/explorer.h"

#include "base/text.h"

/* How many calls deep the explorer looks to see whether a function returns. */
#define DEEPEST_LOOK 6

#define MOST_CASES 1024

enum callee {
	MAY_RETURN = 1,
	NEVER_RETURNS,
	RETURNS_FOR_CALLER, /* it takes down a frame that it has not built */
};

struct explorer *explorer_create(void)
{
	struct explorer *explorer = HEAP_NEW(struct explorer);

	explorer->returns = HEAP_NEW(struct map);
	return explorer;
}

void explorer_destroy(struct explorer *explorer)
{
	if (explorer->inner)
		explorer_destroy(explorer->inner);
	if (!explorer->depth) {
		map_free(&explorer->openings);
		map_free(explorer->returns);
		free(explorer->returns);
	}
	free(explorer->branches.items);
	free(explorer->after_calls.items);
	free(explorer);
}

void explorer_start(struct explorer *explorer, const struct module_tables *module, uint64_t address)
{
	explorer->module = module;
	explorer->path.address = address;
	explorer->path.calls = 0;
	explorer->path.skipped_stack = false;
	machine_start(&explorer->path.machine, module->target);
	explorer->gave_up = false;
	explorer->steps = 0;
	explorer->path_goes_on = true;
	explorer->branches.count = explorer->next_branch = 0;
	explorer->after_calls.count = explorer->next_after_call = 0;
	explorer->run++;
}

struct bytes code_at(const struct module_tables *module, uint64_t address)
{
	return module->code.at(&module->code, without_isa_bit(module, address));
}

bool code_ends_function(const struct module_tables *module, uint64_t address)
{
	return module->target->ends_function &&
	       module->target->ends_function(&module->code, address);
}

struct instruction instruction_at(const struct module_tables *module, uint64_t address)
{
	struct machine machine;

	machine_start(&machine, module->target);
	return machine_execute(&machine, &module->code, address);
}

static bool first_visit(struct explorer *explorer, uint64_t address)
{
	for (uint64_t at = hash_u64(address);; at++) {
		struct visited_address *visit = &explorer->visits[at % COUNT_OF(explorer->visits)];

		if (visit->run != explorer->run) {
			*visit = (struct visited_address){ (uint32_t)address, explorer->run };
			return true;
		}
		if (visit->address == (uint32_t)address)
			return false;
	}
}

/*
 * Whether a function in another module is known never to return. Only the name of its stub can
 * tell.
 */
static bool is_named_final(const struct module_tables *module, uint64_t address)
{
	static const char *const names[] = {
		"exit",
		"_exit",
		"_Exit",
		"abort",
		"err",
		"errx",
		"longjmp",
		"siglongjmp",
		"pthread_exit",
		"__assert_fail",
		"__stack_chk_fail",
		"__longjmp_chk",
		"__cxa_throw",
		"__cxa_rethrow",
		"_Unwind_Resume",
	};
	const struct symbol *function =
		module_symbol_at(module->module, without_isa_bit(module, address));

	for (size_t i = 0; function && i < COUNT_OF(names); i++) {
		const char *rest = text_after(function->name, names[i]);

		if (rest && text_equal(rest, "@plt"))
			return true;
	}
	return false;
}

/* Go parks a goroutine in this call, and later goes on after it by restoring its registers. */
static bool is_named_pause(const struct module_tables *module, uint64_t address)
{
	const struct symbol *function = module_symbol_at(module->module, address);

	return function && text_after(function->name, "runtime.mcall");
}

static enum callee follow_callee(struct explorer *explorer, const struct module_tables *module,
				 uint64_t start)
{
	const struct unwind_target *target = module->target;
	const struct term *sp = &explorer->path.machine.registers[target->sp];
	bool may_be_label = target->branch_reach && (start & 1), has_way_out = false;

	explorer_start(explorer, module, start);
	while ((may_be_label || !has_way_out) && explorer_advance(explorer)) {
		enum flow flow = explorer_execute(explorer)->flow;

		if (flow == FLOW_RETURN && may_be_label)
			return (sp->base == target->sp ? sp->offset > 0
						       : sp->base == target->compact_frame_pointer)
				       ? RETURNS_FOR_CALLER
				       : MAY_RETURN;
		has_way_out |= flow >= FLOW_SWITCH && flow <= FLOW_RETURN;
	}
	return has_way_out || explorer->gave_up ? MAY_RETURN : NEVER_RETURNS;
}

static enum callee judge_callee(struct explorer *explorer, const struct module_tables *module,
				uint64_t function)
{
	enum callee kind = map_get(explorer->returns, function, (uintptr_t)module).number;

	if (kind || explorer->depth == DEEPEST_LOOK)
		return kind ? kind : MAY_RETURN;
	if (!explorer->inner) {
		explorer->inner = HEAP_NEW(struct explorer);
		explorer->inner->depth = explorer->depth + 1;
		explorer->inner->returns = explorer->returns;
	}
	/* A provisional answer, so that a recursive function does not recurse here. */
	map_slot(explorer->returns, function, (uintptr_t)module)->number = MAY_RETURN;
	if (is_named_pause(module, function))
		return MAY_RETURN;
	kind = is_named_final(module, function) ? NEVER_RETURNS
						: follow_callee(explorer->inner, module, function);
	map_slot(explorer->returns, function, (uintptr_t)module)->number = kind;
	return kind;
}

bool explorer_may_return(struct explorer *explorer, const struct module_tables *module,
			 uint64_t function)
{
	return judge_callee(explorer, module, function) != NEVER_RETURNS;
}

/* Whether what follows the call at the end of a path is in the caller too. */
static bool caller_goes_on(const struct module_tables *module, uint64_t address)
{
	uint64_t next = without_isa_bit(module, address);
	const struct symbol *function = module_symbol_at(module->module, next - 1);

	return (!function || function == module_symbol_at(module->module, next)) &&
	       !code_ends_function(module, address);
}

static bool take_next_path(struct explorer *explorer)
{
	const struct unwind_target *target = explorer->module->target;

	if (explorer->next_branch < explorer->branches.count) {
		explorer->path = explorer->branches.items[explorer->next_branch++];
		return true;
	}
	explorer->branches.count = explorer->next_branch = 0;
	while (explorer->next_after_call < explorer->after_calls.count) {
		struct code_path *path = &explorer->after_calls.items[explorer->next_after_call++];
		bool goes_on = caller_goes_on(explorer->module, path->address);
		enum callee kind = path->callee && (goes_on || target->branch_reach)
					   ? judge_callee(explorer, explorer->module, path->callee)
					   : MAY_RETURN;

		if (kind == RETURNS_FOR_CALLER &&
		    call_may_be_jump(target, path->address, path->callee))
			path->address = path->callee;
		else if (kind == NEVER_RETURNS || !goes_on)
			continue;
		explorer->path = *path;
		return true;
	}
	return false;
}

bool explorer_advance(struct explorer *explorer)
{
	if (explorer->steps++ >= EXPLORER_BUDGET) {
		explorer->gave_up = true;
		return false;
	}
	while (!explorer->path_goes_on || !first_visit(explorer, explorer->path.address)) {
		if (!take_next_path(explorer))
			return false;
		explorer->path_goes_on = true;
	}
	return true;
}

static void go_past_call(struct explorer *explorer)
{
	struct code_path *path = VECTOR_ADD(&explorer->after_calls);

	*path = explorer->path;
	path->calls++;
	path->callee = explorer->last.flow == FLOW_CALL ? explorer->last.target : 0;
	machine_return_from_call(&path->machine);
}

/* Of a table whose length is not known, only the first entry is surely one. */
static void go_to_cases(struct explorer *explorer)
{
	const struct instruction *last = &explorer->last;
	size_t count = min_size(max_size(last->cases.count, 1), MOST_CASES);

	if (is_call(last))
		machine_return_from_call(&explorer->path.machine);
	for (size_t i = 0; i < count && explorer->branches.count < EXPLORER_BUDGET; i++) {
		struct code_path *path = VECTOR_ADD(&explorer->branches);

		*path = explorer->path;
		path->address = case_table_target(&last->cases, last->source, i) |
				(last->address & explorer->module->target->isa_bit);
	}
}

/*
 * Where the condition is false, the machine stays as it was before. Conditional instructions that
 * do not leave the path are taken as skipped, and so is a way out that depends on a skipped change
 * of the stack pointer.
 */
static void settle_condition(struct explorer *explorer, struct machine *before)
{
	struct code_path *path = &explorer->path;
	unsigned sp = before->target->sp;
	bool moved = memcmp(&before->registers[sp], &path->machine.registers[sp],
			    sizeof(before->registers[sp])) != 0;

	before->conditional_left = path->machine.conditional_left;
	if (explorer->last.flow == FLOW_NEXT || path->skipped_stack) {
		path->skipped_stack |= moved;
		path->machine = *before;
		explorer->last.flow = FLOW_NEXT;
	} else {
		struct code_path *not_taken = VECTOR_ADD(&explorer->branches);

		*not_taken = (struct code_path){ path->address, path->calls, .machine = *before };
	}
}

const struct instruction *explorer_execute(struct explorer *explorer)
{
	bool has_predication = explorer->module->target->has_predication;
	struct instruction *last = &explorer->last;
	struct code_path *path = &explorer->path;
	struct machine before;

	if (has_predication)
		before = path->machine;
	*last = machine_execute(&path->machine, &explorer->module->code, path->address);
	path->address += last->length;
	if (path->machine.has_overrun)
		*last = (struct instruction){ .address = last->address, .flow = FLOW_STOP };
	if (!last->conditional)
		path->skipped_stack = false;
	else if (has_predication)
		settle_condition(explorer, &before);
	else
		*VECTOR_ADD(&explorer->branches) = *path;
	explorer->path_goes_on = last->flow == FLOW_NEXT || last->flow == FLOW_JUMP;
	if (last->cases.entry_size) {
		go_to_cases(explorer);
		if (last->flow == FLOW_SWITCH && last->cases.count)
			instruction_goes(last, FLOW_JUMP, 0);
	} else if (is_call(last)) {
		go_past_call(explorer);
	} else if (last->flow == FLOW_JUMP) {
		path->address = last->target;
	}
	return last;
}

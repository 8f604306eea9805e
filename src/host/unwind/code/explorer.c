#include "host/unwind/code/explorer.h"

#include "host/unwind/instructions/execute.h"

#include "base/text.h"

/* How many calls deep the explorer looks to see whether a function returns. */
#define DEEPEST_LOOK 6

enum {
	MAY_RETURN = 1,
	NEVER_RETURNS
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
	if (!module->has_code)
		return (struct bytes){ 0 };
	return elf_image_bytes_at(module->image, without_thumb_bit(module, address));
}

static struct instruction execute(const struct module_tables *module, struct machine *machine,
				  uint64_t address)
{
	struct instruction instruction = { .address = address, .flow = FLOW_NEXT };
	struct bytes code = code_at(module, address);
	uint8_t padded[LONGEST_INSTRUCTION] = { 0 };

	if (code.size)
		memcpy(padded, code.data, min_u64(code.size, sizeof(padded)));
	execute_instruction(machine, padded, &instruction);
	if (instruction.length > code.size)
		return (struct instruction){ .address = address, .flow = FLOW_STOP };
	instruction.target = target_word(module->target, instruction.target);
	return instruction;
}

struct instruction instruction_at(const struct module_tables *module, uint64_t address)
{
	struct machine machine;

	machine_start(&machine, module->target);
	return execute(module, &machine, address);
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
		module_symbol_at(module->module, without_thumb_bit(module, address));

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

static bool finds_way_out(struct explorer *explorer, const struct module_tables *module,
			  uint64_t start)
{
	explorer_start(explorer, module, start);
	while (explorer_advance(explorer)) {
		enum flow flow = explorer_execute(explorer)->flow;

		if (flow >= FLOW_SWITCH && flow <= FLOW_RETURN)
			return true;
	}
	return explorer->gave_up;
}

bool explorer_may_return(struct explorer *explorer, const struct module_tables *module,
			 uint64_t function)
{
	uint64_t known = map_get(explorer->returns, function, (uintptr_t)module).number;

	if (known || explorer->depth == DEEPEST_LOOK)
		return known != NEVER_RETURNS;
	if (!explorer->inner) {
		explorer->inner = HEAP_NEW(struct explorer);
		explorer->inner->depth = explorer->depth + 1;
		explorer->inner->returns = explorer->returns;
	}
	/* A provisional answer, so that a recursive function does not recurse here. */
	map_slot(explorer->returns, function, (uintptr_t)module)->number = MAY_RETURN;
	if (is_named_pause(module, function) ||
	    (!is_named_final(module, function) && finds_way_out(explorer->inner, module, function)))
		return true;
	map_slot(explorer->returns, function, (uintptr_t)module)->number = NEVER_RETURNS;
	return false;
}

static bool take_next_path(struct explorer *explorer)
{
	if (explorer->next_branch < explorer->branches.count) {
		explorer->path = explorer->branches.items[explorer->next_branch++];
		return true;
	}
	explorer->branches.count = explorer->next_branch = 0;
	while (explorer->next_after_call < explorer->after_calls.count) {
		const struct code_path *path =
			&explorer->after_calls.items[explorer->next_after_call++];

		if (!path->callee ||
		    explorer_may_return(explorer, explorer->module, path->callee)) {
			explorer->path = *path;
			return true;
		}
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
	const struct module_tables *module = explorer->module;
	uint64_t next = without_thumb_bit(module, explorer->path.address);
	const struct symbol *function = module_symbol_at(module->module, next - 1);
	struct code_path *path;

	if (function && function != module_symbol_at(module->module, next))
		return;
	path = VECTOR_ADD(&explorer->after_calls);
	*path = explorer->path;
	path->calls++;
	path->callee = explorer->last.flow == FLOW_CALL ? explorer->last.target : 0;
	machine_forget(&path->machine, module->target->link);
}

/*
 * ARM makes any instruction conditional. Those that do not leave the path are taken as skipped,
 * and so is a way out that depends on a skipped change of the stack pointer.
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
	bool anything_is_conditional = explorer->module->target->has_thumb;
	struct instruction *last = &explorer->last;
	struct code_path *path = &explorer->path;
	struct machine before;

	if (anything_is_conditional)
		before = path->machine;
	*last = execute(explorer->module, &path->machine, path->address);
	path->address += last->length;
	if (!last->conditional)
		path->skipped_stack = false;
	else if (anything_is_conditional)
		settle_condition(explorer, &before);
	else
		*VECTOR_ADD(&explorer->branches) = *path;
	if (is_call(last))
		go_past_call(explorer);
	else if (last->flow == FLOW_JUMP)
		path->address = last->target;
	explorer->path_goes_on = last->flow == FLOW_NEXT || last->flow == FLOW_JUMP;
	return last;
}

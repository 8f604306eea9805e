#include "host/unwind/code/explorer.h"

#include "host/unwind/instructions/execute.h"

#include "base/text.h"

#define DEEPEST_LOOK 6 /* calls */

enum {
	MAY_RETURN = 1,
	NEVER_RETURNS
};

struct tracer *tracer_create(void)
{
	struct tracer *tracer = HEAP_NEW(struct tracer);

	tracer->returns = HEAP_NEW(struct map);
	return tracer;
}

void tracer_destroy(struct tracer *tracer)
{
	if (tracer->inner)
		tracer_destroy(tracer->inner);
	if (!tracer->depth) {
		map_free(tracer->returns);
		free(tracer->returns);
	}
	free(tracer->branches.items);
	free(tracer->after_calls.items);
	free(tracer);
}

void tracer_start(struct tracer *tracer, const struct module_tables *module, uint64_t address)
{
	tracer->module = module;
	tracer->path.address = address;
	tracer->path.calls = 0;
	tracer->path.skipped_stack = false;
	machine_start(&tracer->path.machine, module->target);
	tracer->gave_up = false;
	tracer->steps = 0;
	tracer->path_goes_on = true;
	tracer->branches.count = tracer->next_branch = 0;
	tracer->after_calls.count = tracer->next_after_call = 0;
	tracer->run++;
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

static bool first_visit(struct tracer *tracer, uint64_t address)
{
	for (uint64_t at = hash_u64(address);; at++) {
		struct visit *visit = &tracer->visits[at % COUNT_OF(tracer->visits)];

		if (visit->run != tracer->run) {
			*visit = (struct visit){ (uint32_t)address, tracer->run };
			return true;
		}
		if (visit->address == (uint32_t)address)
			return false;
	}
}

/* For functions in other modules, which only their stubs' names tell of. */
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

static bool finds_way_out(struct tracer *tracer, const struct module_tables *module, uint64_t start)
{
	tracer_start(tracer, module, start);
	while (tracer_advance(tracer)) {
		enum flow flow = tracer_execute(tracer)->flow;

		if (flow >= FLOW_SWITCH && flow <= FLOW_RETURN)
			return true;
	}
	return tracer->gave_up;
}

bool tracer_may_return(struct tracer *tracer, const struct module_tables *module, uint64_t function)
{
	uint64_t known = map_get(tracer->returns, function, (uintptr_t)module).number;

	if (known || tracer->depth == DEEPEST_LOOK)
		return known != NEVER_RETURNS;
	if (!tracer->inner) {
		tracer->inner = HEAP_NEW(struct tracer);
		tracer->inner->depth = tracer->depth + 1;
		tracer->inner->returns = tracer->returns;
	}
	/* For now, so that recursion ends. */
	map_slot(tracer->returns, function, (uintptr_t)module)->number = MAY_RETURN;
	if (!is_named_final(module, function) && finds_way_out(tracer->inner, module, function))
		return true;
	map_slot(tracer->returns, function, (uintptr_t)module)->number = NEVER_RETURNS;
	return false;
}

static bool take_next_path(struct tracer *tracer)
{
	if (tracer->next_branch < tracer->branches.count) {
		tracer->path = tracer->branches.items[tracer->next_branch++];
		return true;
	}
	tracer->branches.count = tracer->next_branch = 0;
	while (tracer->next_after_call < tracer->after_calls.count) {
		const struct path *path = &tracer->after_calls.items[tracer->next_after_call++];

		if (!path->callee || tracer_may_return(tracer, tracer->module, path->callee)) {
			tracer->path = *path;
			return true;
		}
	}
	return false;
}

bool tracer_advance(struct tracer *tracer)
{
	if (tracer->steps++ >= TRACER_BUDGET) {
		tracer->gave_up = true;
		return false;
	}
	while (!tracer->path_goes_on || !first_visit(tracer, tracer->path.address)) {
		if (!take_next_path(tracer))
			return false;
		tracer->path_goes_on = true;
	}
	return true;
}

static void go_past_call(struct tracer *tracer)
{
	const struct module_tables *module = tracer->module;
	uint64_t next = without_thumb_bit(module, tracer->path.address);
	const struct symbol *function = module_symbol_at(module->module, next - 1);
	struct path *path;

	if (function && function != module_symbol_at(module->module, next))
		return;
	path = VECTOR_ADD(&tracer->after_calls);
	*path = tracer->path;
	path->calls++;
	path->callee = tracer->last.flow == FLOW_CALL ? tracer->last.target : 0;
	machine_forget(&path->machine, module->target->link);
}

/*
 * ARM makes any instruction conditional. Those that do not leave the path are taken as skipped,
 * and so is a way out that depends on a skipped change of the stack pointer.
 */
static void settle_condition(struct tracer *tracer, struct machine *before)
{
	struct path *path = &tracer->path;
	unsigned sp = before->target->sp;
	bool moved = memcmp(&before->registers[sp], &path->machine.registers[sp],
			    sizeof(before->registers[sp])) != 0;

	before->conditional_left = path->machine.conditional_left;
	if (tracer->last.flow == FLOW_NEXT || path->skipped_stack) {
		path->skipped_stack |= moved;
		path->machine = *before;
		tracer->last.flow = FLOW_NEXT;
	} else {
		struct path *not_taken = VECTOR_ADD(&tracer->branches);

		*not_taken = (struct path){ path->address, path->calls, .machine = *before };
	}
}

const struct instruction *tracer_execute(struct tracer *tracer)
{
	bool anything_is_conditional = tracer->module->target->has_thumb;
	struct instruction *last = &tracer->last;
	struct path *path = &tracer->path;
	struct machine before;

	if (anything_is_conditional)
		before = path->machine;
	*last = execute(tracer->module, &path->machine, path->address);
	path->address += last->length;
	if (!last->conditional)
		path->skipped_stack = false;
	else if (anything_is_conditional)
		settle_condition(tracer, &before);
	else
		*VECTOR_ADD(&tracer->branches) = *path;
	if (is_call(last))
		go_past_call(tracer);
	else if (last->flow == FLOW_JUMP)
		path->address = last->target;
	tracer->path_goes_on = last->flow == FLOW_NEXT || last->flow == FLOW_JUMP;
	return last;
}

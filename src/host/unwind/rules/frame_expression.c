#include "host/unwind/rules/frame_expression.h"

#include "host/module/dwarf/expression.h"

struct frame_evaluation {
	const struct dump *dump;
	const struct frame_state *frame;
	enum stack_end failure; /* how the stack ends if the evaluation fails */
	struct evaluator evaluator;
};

static bool get_register(struct evaluator *evaluator, unsigned number, struct formula *out)
{
	struct frame_evaluation *run = CONTAINER_OF(evaluator, struct frame_evaluation, evaluator);

	if (number >= UNWIND_REGISTERS || !frame_knows(run->frame, number)) {
		run->failure = STACK_NO_REGISTERS;
		return false;
	}
	out->addend = run->frame->values[number];
	return true;
}

static bool read_dump(struct evaluator *evaluator, unsigned size, struct formula *operand)
{
	struct frame_evaluation *run = CONTAINER_OF(evaluator, struct frame_evaluation, evaluator);
	uint64_t address = evaluator->word_size == 8 ? operand->addend : (uint32_t)operand->addend;

	if (!dump_read(run->dump, address, &operand->addend)) {
		run->failure = dump_miss(run->dump, address);
		return false;
	}
	if (run->dump->big_endian && size < run->dump->word_size)
		operand->addend >>= 8 * (run->dump->word_size - size);
	if (size < sizeof(operand->addend))
		operand->addend &= bit(8 * size) - 1;
	return true;
}

enum stack_end frame_expression_evaluate(const Dwarf_Op *expression, const struct dump *dump,
					 const struct frame_state *frame, uint64_t cfa,
					 uint64_t *value)
{
	static const struct evaluator_callbacks callbacks = { get_register, read_dump, NULL };
	struct frame_evaluation run; /* no initializer, which would clear the whole operand stack */

	run.dump = dump;
	run.frame = frame;
	run.failure = STACK_NO_UNWIND_INFO;
	evaluator_start(&run.evaluator, &callbacks, dump->word_size);
	evaluator_push(&run.evaluator, (struct formula){ .addend = cfa });
	if (!evaluator_run_decoded(&run.evaluator, expression + 1, expression->number))
		return run.failure;
	*value = evaluator_top(&run.evaluator)->addend;
	return run.evaluator.failed ? run.failure : STEPPED;
}

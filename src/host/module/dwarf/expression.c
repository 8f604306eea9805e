#include "host/module/dwarf/expression.h"

#include <dwarf.h>

#include "arch/arch.h"
#include "host/module/dwarf/operators.h"

#define MAX_STEPS 1000
#define JUMP_SIZE 3 /* DW_OP_skip or DW_OP_bra, and its distance */

bool formula_read(struct formula *formula)
{
	if (formula->depth == FORMULA_MAX_DEPTH)
		return false;
	formula->offsets[formula->depth++] = formula->addend;
	formula->addend = 0;
	return true;
}

void evaluator_start(struct evaluator *evaluator, const struct evaluator_callbacks *callbacks,
		     unsigned word_size)
{
	evaluator->callbacks = callbacks;
	evaluator->word_size = word_size;
	evaluator->failed = false;
	evaluator->height = 0;
}

static void require(struct evaluator *evaluator, bool condition)
{
	if (!condition)
		evaluator->failed = true;
}

static struct formula *fail_with_spare(struct evaluator *evaluator)
{
	evaluator->failed = true;
	evaluator->spare = (struct formula){ 0 };
	return &evaluator->spare;
}

static struct formula *peek(struct evaluator *evaluator, uint64_t from_top)
{
	return from_top < evaluator->height ? &evaluator->stack[evaluator->height - 1 - from_top]
					    : fail_with_spare(evaluator);
}

struct formula *evaluator_top(struct evaluator *evaluator)
{
	return peek(evaluator, 0);
}

struct formula evaluator_pop(struct evaluator *evaluator)
{
	struct formula top = *peek(evaluator, 0);

	evaluator->height -= evaluator->height > 0;
	return top;
}

struct formula *evaluator_push(struct evaluator *evaluator, struct formula formula)
{
	if (evaluator->height == EVALUATOR_STACK_SIZE)
		return fail_with_spare(evaluator);
	evaluator->stack[evaluator->height] = formula;
	return &evaluator->stack[evaluator->height++];
}

static struct formula *push_number(struct evaluator *evaluator, uint64_t number)
{
	return evaluator_push(evaluator, (struct formula){ .addend = number });
}

void evaluator_push_register(struct evaluator *evaluator, uint64_t number, uint64_t offset)
{
	struct formula *top = push_number(evaluator, 0);

	require(evaluator,
		!evaluator->failed && number < ARCH_NO_REGISTER &&
			evaluator->callbacks->get_register(evaluator, (unsigned)number, top));
	top->addend += offset;
}

static void dereference(struct evaluator *evaluator, unsigned size)
{
	struct formula *top = peek(evaluator, 0);

	require(evaluator, !evaluator->failed && evaluator->callbacks->read(evaluator, size, top));
}

/* A formula can have a number added to it or taken from it. All else needs two numbers. */
static void apply_operator(struct evaluator *evaluator, uint8_t atom)
{
	struct formula right =
		operator_operands(atom) == 2 ? evaluator_pop(evaluator) : (struct formula){ 0 };
	struct formula *left = peek(evaluator, 0);

	if (atom == DW_OP_plus && formula_is_number(left)) {
		right.addend += left->addend;
		*left = right;
		return;
	}
	require(evaluator,
		formula_is_number(&right) &&
			(formula_is_number(left) || atom == DW_OP_plus || atom == DW_OP_minus) &&
			operator_apply(atom, evaluator->word_size, &left->addend, right.addend));
}

/* Moves the top operand down by `places`. */
static void sink_top(struct evaluator *evaluator, unsigned places)
{
	for (unsigned i = 0; i < places; i++) {
		struct formula upper = *peek(evaluator, i);

		*peek(evaluator, i) = *peek(evaluator, i + 1);
		*peek(evaluator, i + 1) = upper;
	}
}

static void step(struct evaluator *evaluator, const Dwarf_Op *op)
{
	uint8_t atom = op->atom;

	if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
		evaluator_push_register(evaluator, atom - (unsigned)DW_OP_breg0, op->number);
	else if (atom == DW_OP_bregx)
		evaluator_push_register(evaluator, op->number, op->number2);
	else if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
		push_number(evaluator, atom - (unsigned)DW_OP_lit0);
	else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
		push_number(evaluator, op->number);
	else if (atom == DW_OP_deref || atom == DW_OP_deref_size)
		dereference(evaluator,
			    atom == DW_OP_deref ? evaluator->word_size : (uint8_t)op->number);
	else if (atom == DW_OP_plus_uconst)
		peek(evaluator, 0)->addend += op->number;
	else if (atom == DW_OP_dup || atom == DW_OP_over)
		evaluator_push(evaluator, *peek(evaluator, atom == DW_OP_over));
	else if (atom == DW_OP_pick)
		evaluator_push(evaluator, *peek(evaluator, op->number));
	else if (atom == DW_OP_drop)
		evaluator_pop(evaluator);
	else if (atom == DW_OP_swap || atom == DW_OP_rot)
		sink_top(evaluator, atom == DW_OP_swap ? 1 : 2);
	else if (operator_operands(atom))
		apply_operator(evaluator, atom);
	else if (atom != DW_OP_nop)
		require(evaluator, evaluator->callbacks->run_other &&
					   evaluator->callbacks->run_other(evaluator, op));
}

/* Runs one operation. Returns true if that is a jump which is taken, to the offset `*target`. */
static bool run(struct evaluator *evaluator, const Dwarf_Op *op, uint64_t *target)
{
	if (op->atom != DW_OP_skip && op->atom != DW_OP_bra) {
		step(evaluator, op);
		return false;
	}
	*target = op->offset + JUMP_SIZE + (uint64_t)(int16_t)op->number;
	if (op->atom == DW_OP_skip)
		return true;

	struct formula condition = evaluator_pop(evaluator);

	require(evaluator, formula_is_number(&condition));
	return evaluator->word_size == 8 ? condition.addend : (uint32_t)condition.addend;
}

bool evaluator_run_decoded(struct evaluator *evaluator, const Dwarf_Op *ops, size_t count)
{
	size_t next = 0;
	uint64_t target;

	for (unsigned steps = 0; next < count && steps < MAX_STEPS; steps++) {
		if (!run(evaluator, &ops[next++], &target))
			continue;
		next = 0;
		while (next < count && ops[next].offset < target)
			next++;
	}
	return next == count;
}

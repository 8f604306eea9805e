/*
 * The stack machine that evaluates DWARF expressions, for call frame tables and for the locations
 * of variables. Its operands are formulas. Where the caller knows registers and memory, they are
 * plain numbers; where it does not, they say how to compute the value at run time.
 */
#ifndef HOST_MODULE_DWARF_EXPRESSION_H
#define HOST_MODULE_DWARF_EXPRESSION_H

#include <elfutils/libdw.h>

#include "base/common.h"

#define FORMULA_MAX_DEPTH 8
#define EVALUATOR_STACK_SIZE 32

enum formula_root {
	FROM_ZERO,
	FROM_REGISTER,
	FROM_BINARY, /* the offsets and the addend are relative to an address as linked */
};

/* Start from the root. `depth` times, add an offset and read the word there. Then add `addend`. */
struct formula {
	enum formula_root root;
	unsigned number; /* the DWARF number of the register, for FROM_REGISTER */
	unsigned depth;
	uint64_t offsets[FORMULA_MAX_DEPTH];
	uint64_t addend;
};

static inline bool formula_is_number(const struct formula *formula)
{
	return formula->root == FROM_ZERO && !formula->depth;
}

/* Turns an address into the word that is stored there. False when that would be too deep. */
bool formula_read(struct formula *formula);

struct evaluator;

/*
 * What an expression learns from its surroundings. Each callback returns false when it cannot
 * answer, which fails the evaluation. A caller embeds the evaluator in its own state.
 */
struct evaluator_callbacks {
	bool (*get_register)(struct evaluator *evaluator, unsigned number, struct formula *out);
	/* Replaces `address` by the `size` bytes that are stored there. */
	bool (*read)(struct evaluator *evaluator, unsigned size, struct formula *address);
	/*
	 * Runs an operation that needs debug information, such as DW_OP_fbreg or DW_OP_piece. It
	 * is called after a failure too, since the next piece may succeed. It may be NULL.
	 */
	bool (*run_other)(struct evaluator *evaluator, const Dwarf_Op *op);
};

struct evaluator {
	const struct evaluator_callbacks *callbacks;
	unsigned word_size; /* of the target; the bits of a result above it mean nothing */
	bool failed;	    /* once this is set, the operands mean nothing */
	size_t height;
	struct formula spare; /* stands in for an operand that the stack lacks */
	struct formula stack[EVALUATOR_STACK_SIZE];
};

/* Empties the stack and forgets any failure. */
void evaluator_start(struct evaluator *evaluator, const struct evaluator_callbacks *callbacks,
		     unsigned word_size);

/* Each of these sets `failed` when the stack is too full or too empty, and is safe to use then. */
struct formula *evaluator_push(struct evaluator *evaluator, struct formula formula);
struct formula *evaluator_top(struct evaluator *evaluator);
struct formula evaluator_pop(struct evaluator *evaluator);
void evaluator_push_register(struct evaluator *evaluator, uint64_t number, uint64_t offset);

/* Runs operations that libdw has decoded, past any failure. False if they never end. */
bool evaluator_run_decoded(struct evaluator *evaluator, const Dwarf_Op *ops, size_t count);

#endif

/* The DWARF expression evaluator. The expected values follow section 2.5 of DWARF 5. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#undef fail /* base/error.h has its own */

#include <dwarf.h>

#include "host/module/dwarf/expression.h"
#include "host/unwind/tables/dwarf_rule.h"

#define SP 7
#define PC 16
#define STACK 0x7000
#define CFA 0x7040

#define CODE(...)                                                                                  \
	((struct bytes){ (const uint8_t[]){ __VA_ARGS__ },                                         \
			 sizeof((const uint8_t[]){ __VA_ARGS__ }) })

static const uint64_t stack_words[] = { 0x1122334455667788, STACK };

/* A .debug_frame whose FDE gives the return address by an expression, which follows. */
struct __attribute__((packed)) table {
	uint32_t common_length;
	uint8_t common[12];
	uint32_t length;
	uint8_t to_common_and_range[20];
	uint8_t instructions[128];
};

/* Evaluates `code` as a call frame table's, in a frame that knows SP and PC. */
static enum stack_end in_frame(unsigned word_size, uint64_t pc, struct bytes code, uint64_t *value)
{
	struct dump dump = { .bytes = { (const uint8_t *)stack_words, sizeof(stack_words) },
			     .start = STACK,
			     .word_size = word_size };
	struct table table = {
		sizeof(table.common),
		{ 0xff, 0xff, 0xff, 0xff, 1, 0, 1, 0x78, PC, DW_CFA_def_cfa, SP, CFA - STACK },
		sizeof(table.to_common_and_range) + sizeof(table.instructions),
		.instructions = { DW_CFA_val_expression, PC, (uint8_t)code.size },
	};
	const struct table_entry entry = {
		.format = TABLE_DEBUG_FRAME,
		.table.bytes = { (const uint8_t *)&table, sizeof(table) },
		.address = offsetof(struct table, length),
		.end = 1,
		.instructions = { table.instructions, sizeof(table.instructions) },
	};
	struct frame_state frame = { 0 }, caller = { 0 };
	struct table_reader reader = { 0 };
	enum stack_end end = STACK_NO_UNWIND_INFO;
	struct rule rule;

	memcpy(table.instructions + 3, code.data, code.size);
	frame_set(&frame, SP, STACK);
	frame_set(&frame, PC, pc);
	if (dwarf_rule(&reader, &(struct entry_request){ &unwind_x86_64, .entry = &entry }, &rule))
		end = rule_apply(&rule, &unwind_x86_64, &dump, &frame, &caller);
	table_reader_free(&reader);
	*value = caller.pc;
	return end;
}

static uint64_t value_of(unsigned word_size, struct bytes code)
{
	uint64_t value;

	assert_int_equal(in_frame(word_size, 0, code, &value), STEPPED);
	return word_size == 8 ? value : (uint32_t)value;
}

static enum stack_end end_of(struct bytes code)
{
	uint64_t value;

	return in_frame(8, 0, code, &value);
}

static void test_plt_entry_has_pushed_a_word_from_its_eleventh_byte(void **state)
{
	struct bytes plt = CODE(DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and,
				DW_OP_lit11, DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus);
	uint64_t value;

	(void)state;
	assert_int_equal(in_frame(8, 0x102a, plt, &value), STEPPED);
	assert_int_equal(value, STACK + 8);
	assert_int_equal(in_frame(8, 0x102b, plt, &value), STEPPED);
	assert_int_equal(value, STACK + 16);
}

static void test_operands_of_each_encoding(void **state)
{
	(void)state;
	assert_int_equal(value_of(8, CODE(DW_OP_nop)), CFA);
	assert_int_equal(value_of(8, CODE(DW_OP_const1u, 0xfe)), 0xfe);
	assert_int_equal(value_of(8, CODE(DW_OP_const2s, 0xfe, 0xff)), -2);
	assert_int_equal(value_of(8, CODE(DW_OP_const4u, 1, 2, 3, 0x84)), 0x84030201);
	assert_int_equal(value_of(8, CODE(DW_OP_constu, 0xb9, 0x64)), 12857);
	assert_int_equal(value_of(8, CODE(DW_OP_consts, 0xff, 0x7e)), -129);
	assert_int_equal(value_of(8, CODE(DW_OP_plus_uconst, 0x80, 1)), CFA + 128);
	assert_int_equal(value_of(8, CODE(DW_OP_bregx, SP, 0x7e)), STACK - 2);
}

static void test_stack_operations(void **state)
{
	(void)state;
	assert_int_equal(value_of(8, CODE(DW_OP_lit5, DW_OP_dup, DW_OP_mul)), 25);
	assert_int_equal(value_of(8, CODE(DW_OP_lit1, DW_OP_lit2, DW_OP_over)), 1);
	assert_int_equal(value_of(8, CODE(DW_OP_lit1, DW_OP_lit2, DW_OP_pick, 2)), CFA);
	assert_int_equal(value_of(8, CODE(DW_OP_lit1, DW_OP_lit5, DW_OP_swap, DW_OP_minus)), 4);
	assert_int_equal(value_of(8, CODE(DW_OP_lit1, DW_OP_lit2, DW_OP_rot)), 1);
	assert_int_equal(value_of(8, CODE(DW_OP_lit1, DW_OP_lit2, DW_OP_rot, DW_OP_drop)), CFA);
}

static void test_memory_is_read_in_the_size_asked_for(void **state)
{
	(void)state;
	assert_int_equal(value_of(8, CODE(DW_OP_breg7, 8, DW_OP_deref, DW_OP_deref)),
			 stack_words[0]);
	assert_int_equal(value_of(8, CODE(DW_OP_breg7, 0, DW_OP_deref_size, 2)), 0x7788);
	assert_int_equal(value_of(4, CODE(DW_OP_breg7, 4, DW_OP_deref)), 0x11223344);
}

static void test_32_bit_words_wrap_and_have_their_own_sign(void **state)
{
	struct bytes is_negative = CODE(DW_OP_const4u, 0, 0, 0, 0x80, DW_OP_lit0, DW_OP_lt);
	struct bytes jumps_unless_wrapped = CODE(DW_OP_const4u, 0xff, 0xff, 0xff, 0xff,
						 DW_OP_plus_uconst, 1, DW_OP_bra, 1, 0, DW_OP_lit9);

	(void)state;
	assert_int_equal(value_of(4, is_negative), 1);
	assert_int_equal(value_of(8, is_negative), 0);
	assert_int_equal(value_of(4, jumps_unless_wrapped), 9);
	assert_int_equal(value_of(8, jumps_unless_wrapped), CFA);
}

static void test_failure_says_why_the_stack_ends(void **state)
{
	(void)state;
	assert_int_equal(end_of(CODE(DW_OP_breg3, 0, DW_OP_deref)), STACK_NO_REGISTERS);
	assert_int_equal(end_of(CODE(DW_OP_breg7, 16, DW_OP_deref)), STACK_DUMP_EXHAUSTED);
	assert_int_equal(end_of(CODE(DW_OP_lit0, DW_OP_deref)), STACK_BAD_FRAME);
}

static void test_malformed_expressions_give_no_value(void **state)
{
	const struct bytes malformed[] = {
		CODE(DW_OP_drop),
		CODE(DW_OP_drop, DW_OP_deref),
		CODE(DW_OP_swap),
		CODE(DW_OP_pick, 200),
		CODE(DW_OP_lit0, DW_OP_div),
		CODE(DW_OP_const4u, 1),
		CODE(DW_OP_fbreg, 0),
		CODE(DW_OP_skip, 1, 0),			 /* past the end */
		CODE(DW_OP_skip, 0xfc, 0xff),		 /* before the start */
		CODE(DW_OP_skip, 0xfd, 0xff),		 /* for ever */
		CODE(DW_OP_dup, DW_OP_skip, 0xfc, 0xff), /* until the stack is full */
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(malformed); i++)
		assert_int_equal(end_of(malformed[i]), STACK_NO_UNWIND_INFO);
}

static bool name_register(struct evaluator *evaluator, unsigned number, struct formula *out)
{
	(void)evaluator;
	*out = (struct formula){ .root = FROM_REGISTER, .number = number };
	return true;
}

static bool read_later(struct evaluator *evaluator, unsigned size, struct formula *address)
{
	return size == evaluator->word_size && formula_read(address);
}

static bool push_frame_base(struct evaluator *evaluator, const Dwarf_Op *op)
{
	evaluator_push_register(evaluator, SP, op->number);
	return op->atom == DW_OP_fbreg;
}

/* Runs decoded operations where no register or memory is known, as for a probe. */
static bool run_symbolically(struct evaluator *evaluator, const Dwarf_Op *ops, size_t count)
{
	static const struct evaluator_callbacks callbacks = { name_register, read_later,
							      push_frame_base };

	evaluator_start(evaluator, &callbacks, 8);
	return evaluator_run_decoded(evaluator, ops, count) && !evaluator->failed;
}

static void test_unknown_registers_give_a_formula(void **state)
{
	const Dwarf_Op ops[] = {
		{ .atom = DW_OP_lit4 },	 { .atom = DW_OP_fbreg, .number = 24 },
		{ .atom = DW_OP_deref }, { .atom = DW_OP_plus },
		{ .atom = DW_OP_lit1 },	 { .atom = DW_OP_minus },
	};
	struct evaluator evaluator;

	(void)state;
	assert_true(run_symbolically(&evaluator, ops, COUNT_OF(ops)));

	struct formula formula = evaluator_pop(&evaluator);

	assert_int_equal(formula.root, FROM_REGISTER);
	assert_int_equal(formula.number, SP);
	assert_int_equal(formula.depth, 1);
	assert_int_equal(formula.offsets[0], 24);
	assert_int_equal(formula.addend, 3);
}

static void test_formula_cannot_be_multiplied_or_tested(void **state)
{
	static const uint8_t atoms[] = { DW_OP_mul, DW_OP_minus, DW_OP_neg, DW_OP_bra };
	struct evaluator evaluator;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(atoms); i++) {
		const Dwarf_Op ops[] = { { .atom = DW_OP_lit2 },
					 { .atom = DW_OP_breg3, .offset = 1 },
					 { .atom = atoms[i], .offset = 3 } };

		assert_false(run_symbolically(&evaluator, ops, COUNT_OF(ops)));
	}
}

static void test_loop_runs_alike_in_a_table_and_on_formulas(void **state)
{
	/* Doubles 1 five times. */
	struct bytes code =
		CODE(DW_OP_lit1, DW_OP_lit5, DW_OP_swap, DW_OP_dup, DW_OP_plus, DW_OP_swap,
		     DW_OP_lit1, DW_OP_minus, DW_OP_dup, DW_OP_bra, 0xf6, 0xff, DW_OP_drop);
	Dwarf_Op ops[11];
	struct evaluator evaluator;

	(void)state;
	for (size_t i = 0; i < 10; i++)
		ops[i] = (Dwarf_Op){ .atom = code.data[i], .offset = i };
	ops[9].number = (uint64_t)-10;
	ops[10] = (Dwarf_Op){ .atom = DW_OP_drop, .offset = 12 };
	assert_int_equal(value_of(8, code), 32);
	assert_true(run_symbolically(&evaluator, ops, COUNT_OF(ops)));
	assert_int_equal(evaluator_pop(&evaluator).addend, 32);
}

static void test_decoded_loop_without_an_end_is_stopped(void **state)
{
	const Dwarf_Op loop = { .atom = DW_OP_skip, .number = (uint64_t)-3 };
	struct evaluator evaluator;

	(void)state;
	assert_false(run_symbolically(&evaluator, &loop, 1));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_plt_entry_has_pushed_a_word_from_its_eleventh_byte),
		cmocka_unit_test(test_operands_of_each_encoding),
		cmocka_unit_test(test_stack_operations),
		cmocka_unit_test(test_memory_is_read_in_the_size_asked_for),
		cmocka_unit_test(test_32_bit_words_wrap_and_have_their_own_sign),
		cmocka_unit_test(test_failure_says_why_the_stack_ends),
		cmocka_unit_test(test_malformed_expressions_give_no_value),
		cmocka_unit_test(test_unknown_registers_give_a_formula),
		cmocka_unit_test(test_formula_cannot_be_multiplied_or_tested),
		cmocka_unit_test(test_loop_runs_alike_in_a_table_and_on_formulas),
		cmocka_unit_test(test_decoded_loop_without_an_end_is_stopped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

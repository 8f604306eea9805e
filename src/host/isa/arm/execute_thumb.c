/* What Thumb and Thumb-2 instructions do to the stack. */
#include "host/isa/arm/private.h"

#define PIPELINE 4	/* by which the pc reads ahead */
#define LONGEST_GUARD 8 /* bytes from the check of an index to its switch */

/* The wide forms of push and pop, without their register lists. */
#define WIDE_PUSH 0xe92d0000
#define WIDE_POP 0xe8bd0000

static void branch_if(struct instruction *out, int64_t distance)
{
	instruction_goes(out, FLOW_JUMP, PIPELINE + distance);
	out->conditional = true;
}

/* Thumb-1 cannot pop into lr, so it may return by: pop {r3}; [add sp, #N;] bx r3. */
static bool follows_pop(const struct instruction *jump, unsigned number)
{
	uint64_t address = jump->address - 1;
	uint32_t before = code_peek(jump->source, address - 2, 2);

	if (before >> 7 == 0xb000 >> 7)
		before = code_peek(jump->source, address - 4, 2);
	return number < 8 && before >> 8 == 0xbc && field(before, 0, 8) >> number == 1;
}

/* add, cmp, mov and bx, on any registers. */
static void execute_high(struct machine *machine, uint32_t half, struct instruction *out)
{
	unsigned to = field(half, 7, 1) << 3 | field(half, 0, 3), from = field(half, 3, 4);
	unsigned operation = field(half, 8, 2);

	if (operation == 3 && field(half, 7, 1)) {
		out->flow = FLOW_INDIRECT_CALL;
	} else if (operation == 3 && follows_pop(out, from)) {
		machine_add(machine, ARM_PC, from, 0);
		out->flow = FLOW_RETURN;
	} else if (to == ARM_PC && (operation == 0 || (operation == 2 && from < 8))) {
		out->flow = operation == 0 && from == ARM_IP ? FLOW_LEAVE : FLOW_SWITCH;
	} else if (operation == 3 || (operation == 2 && to == ARM_PC)) {
		arm_jump_register(machine, from, out);
	} else if (operation == 2) {
		machine_add(machine, to, from, 0);
	} else if (operation == 0) {
		machine_add_register(machine, to, to, from, 1);
	}
}

/* What works on r0 to r7 alone. Thumb-1 builds the sizes of large frames with these. */
static void execute_low(struct machine *machine, uint32_t half)
{
	unsigned to = field(half, 0, 3), from = field(half, 3, 3), other = field(half, 6, 3);
	unsigned operation = field(half, 6, 4);
	int sign = field(half, 9, 1) ? -1 : 1;

	if (half >> 6 == 0) /* movs */
		machine_add(machine, to, from, 0);
	else if (half >> 11 == 0) /* lsls */
		machine_multiply(machine, to, from, (int32_t)(1U << field(half, 6, 5)));
	else if (half >> 10 == 0x18 >> 2) /* adds, subs */
		machine_add_register(machine, to, from, other, sign);
	else if (half >> 10 == 0x1c >> 2)
		machine_add(machine, to, from, sign * (int64_t)other);
	else if (half >> 6 == 0x4240 >> 6) /* negs */
		machine_multiply(machine, to, from, -1);
	else if (half >> 12 == 0x4   ? operation != 8 && operation >> 1 != 5 /* no comparison */
		 : half >> 12 == 0x5 ? field(half, 9, 3) >= 3		     /* no store */
				     : half < 0x2000 || field(half, 11, 1))
		machine_forget(machine, to);
}

static void execute_miscellaneous(struct machine *machine, uint32_t half, struct instruction *out)
{
	uint32_t low_registers = field(half, 0, 8), extra = field(half, 8, 1);

	if (half >> 8 == 0xb0)
		machine_add(machine, ARM_SP, ARM_SP,
			    (field(half, 7, 1) ? -4 : 4) * (int64_t)field(half, 0, 7));
	else if (half >> 9 == 0xb4 >> 1)
		arm_transfer_multiple(machine, WIDE_PUSH | extra << ARM_LR | low_registers, out);
	else if (half >> 9 == 0xbc >> 1)
		arm_transfer_multiple(machine, WIDE_POP | extra << ARM_PC | low_registers, out);
	else if ((half & 0xf500) == 0xb100) /* cbz, cbnz */
		branch_if(out, field(half, 9, 1) << 6 | field(half, 3, 5) << 1);
	else if (half >> 8 == 0xbf && field(half, 0, 4)) /* it */
		machine->conditional_left = (uint8_t)(4 - __builtin_ctz(half));
	else if (half >> 8 == 0xbe) /* bkpt */
		out->flow = FLOW_STOP;
}

static void execute_narrow(struct machine *machine, uint32_t half, struct instruction *out)
{
	unsigned number = field(half, 8, 3);
	int64_t byte = field(half, 0, 8);

	if (half >> 10 == 0x44 >> 2)
		execute_high(machine, half, out);
	else if (half >> 11 == 0x20 >> 3) /* movs */
		machine_constant(machine, number, byte);
	else if (half >> 11 == 0x48 >> 3) /* ldr of a literal */
		machine_constant(machine, number,
				 (int32_t)code_peek(out->source,
						    ((out->address + PIPELINE) & ~(uint64_t)3) +
							    4 * (uint64_t)byte,
						    4));
	else if (half < 0x2000 || (half >= 0x4000 && half < 0x9000))
		execute_low(machine, half);
	else if (half >> 11 == 0xa0 >> 3) /* adr */
		machine_forget(machine, number);
	else if (half >> 12 == 0x3) /* adds, subs */
		machine_add(machine, number, number, field(half, 11, 1) ? -byte : byte);
	else if (half >> 11 == 0x90 >> 3)
		machine_store(machine, number, ARM_SP, 4 * byte);
	else if (half >> 11 == 0x98 >> 3)
		machine_load(machine, number, ARM_SP, 4 * byte);
	else if (half >> 11 == 0xa8 >> 3)
		machine_add(machine, number, ARM_SP, 4 * byte);
	else if (half >> 12 == 0xb)
		execute_miscellaneous(machine, half, out);
	else if (half >> 8 == 0xde) /* udf */
		out->flow = FLOW_STOP;
	else if (half >> 8 == 0xdf)
		out->is_system_call = true;
	else if (half >> 12 == 0xd)
		branch_if(out, 2 * sign_extend(half, 8));
	else if (half >> 11 == 0xe0 >> 3)
		instruction_goes(out, FLOW_JUMP, PIPELINE + 2 * sign_extend(half, 11));
}

/* The cases are counted by the guard a few instructions before: cmp rN, #LAST; bhi or bls. */
static uint16_t count_cases(const struct code_source *source, uint64_t address)
{
	for (unsigned back = 2; back <= LONGEST_GUARD; back += 2) {
		uint32_t before = code_peek(source, address - back - 2, 2);

		if (code_peek(source, address - back, 2) >> 9 == 0xd8 >> 1)
			return before >> 11 == 0x28 >> 3 ? (uint16_t)(field(before, 0, 8) + 1) : 0;
	}
	return 0;
}

/* Each helper starts with a push and mov r1, lr. The load from the table tells them apart. */
struct case_table thumb_helper_table(const struct code_source *source, uint64_t address,
				     uint64_t callee)
{
	static const struct {
		uint8_t offset;
		uint16_t load;
		uint8_t entry_size;
		bool is_signed;
	} helpers[] = { { 8, 0x5609, 1, true },
			{ 8, 0x5c09, 1, false },
			{ 10, 0x5e09, 2, true },
			{ 10, 0x5a09, 2, false },
			{ 12, 0x5808, 4, true } };

	if ((code_peek(source, callee, 4) | 1) != 0x4671b403)
		return (struct case_table){ 0 };
	for (size_t i = 0; i < COUNT_OF(helpers); i++) {
		uint8_t size = helpers[i].entry_size;

		if (code_peek(source, callee + helpers[i].offset, 2) == helpers[i].load)
			return (struct case_table){ align_up(address + 4, size),
						    count_cases(source, address), size, size < 4,
						    helpers[i].is_signed };
	}
	return (struct case_table){ 0 };
}

static void execute_branch(uint32_t word, struct instruction *out)
{
	uint32_t sign = field(word, 26, 1), j1 = field(word, 13, 1), j2 = field(word, 11, 1);
	uint32_t low = field(word, 0, 11) << 1;
	bool links = field(word, 14, 1), keeps_set = field(word, 12, 1);

	if (links || keeps_set) {
		uint32_t top = sign << 2 | (j1 == sign) << 1 | (j2 == sign);

		instruction_goes(
			out, links ? FLOW_CALL : FLOW_JUMP,
			PIPELINE + sign_extend(top << 22 | field(word, 16, 10) << 12 | low, 25));
		if (!keeps_set)
			out->target &= ~(uint64_t)3;
		else if (links)
			out->cases =
				thumb_helper_table(out->source, out->address - 1, out->target - 1);
	} else if (field(word, 23, 3) != 7) {
		uint32_t top = sign << 2 | j2 << 1 | j1;

		branch_if(out, sign_extend(top << 18 | field(word, 16, 6) << 12 | low, 21));
	} else if (field(word, 20, 7) == 0x7f) { /* udf */
		out->flow = FLOW_STOP;
	}
}

static void execute_immediate(struct machine *machine, uint32_t word)
{
	unsigned to = field(word, 8, 4), from = field(word, 16, 4), operation = field(word, 21, 4);
	uint32_t value = field(word, 26, 1) << 11 | field(word, 12, 3) << 8 | field(word, 0, 8);
	bool is_plain = field(word, 25, 1);
	int sign = operation == (is_plain ? 0 : 8) ? 1 : operation == (is_plain ? 5 : 13) ? -1 : 0;

	if (to == ARM_PC)
		return; /* a comparison */
	if (!is_plain && value >> 10)
		value = (0x80 | field(value, 0, 7)) << (32 - (value >> 7));
	else if (!is_plain && value >> 8)
		sign = 0; /* a repeated byte, which no frame's size is */
	if (sign)
		machine_add(machine, to, from, sign * (int64_t)(int32_t)value);
	else
		machine_forget(machine, to);
}

static void execute_single(struct machine *machine, uint32_t word, struct instruction *out)
{
	struct arm_transfer transfer = {
		.loads = field(word, 20, 1),
		.base = field(word, 16, 4),
		.count = 1,
		.registers = { (uint8_t)field(word, 12, 4) },
	};

	if (field(word, 23, 1) || transfer.base == ARM_PC) {
		transfer.offset = field(word, 0, 12);
	} else if (field(word, 11, 1)) {
		arm_set_indexing(&transfer, field(word, 10, 1), field(word, 9, 1),
				 field(word, 8, 1), field(word, 0, 8));
	} else { /* with an index register */
		if (transfer.loads && transfer.registers[0] == ARM_PC)
			out->flow = FLOW_SWITCH;
		return;
	}
	arm_transfer(machine, &transfer, out);
}

static void execute_double(struct machine *machine, uint32_t word, struct instruction *out)
{
	struct arm_transfer transfer = {
		.loads = field(word, 20, 1),
		.base = field(word, 16, 4),
		.count = 2,
		.registers = { (uint8_t)field(word, 12, 4), (uint8_t)field(word, 8, 4) },
	};

	arm_set_indexing(&transfer, field(word, 24, 1), field(word, 23, 1), field(word, 21, 1),
			 4 * field(word, 0, 8));
	arm_transfer(machine, &transfer, out);
}

static void execute_wide(struct machine *machine, uint32_t word, struct instruction *out)
{
	if ((word & 0xfe400000) == 0xe8000000)
		arm_transfer_multiple(machine, word, out);
	else if ((word & 0xfff0ffe0) == 0xe8d0f000) /* tbb, tbh */
		out->flow = FLOW_SWITCH;
	else if ((word & 0xfe400000) == 0xe8400000 && (word & 0x01200000))
		execute_double(machine, word, out);
	else if ((word & 0xffeff0f0) == 0xea4f0000) /* mov */
		machine_add(machine, field(word, 8, 4), field(word, 0, 4), 0);
	else if (word >> 25 == 0xea >> 1) /* other operations on registers */
		machine_forget(machine, field(word, 8, 4));
	else if (word >> 25 == 0xec >> 1)
		arm_transfer_floats(machine, word);
	else if (word >> 27 == 0xf0 >> 3 && field(word, 15, 1))
		execute_branch(word, out);
	else if (word >> 27 == 0xf0 >> 3)
		execute_immediate(machine, word);
	else if ((word & 0xff600000) == 0xf8400000)
		execute_single(machine, word, out);
}

void thumb_execute(struct machine *machine, const uint8_t *code, struct instruction *out)
{
	uint16_t halves[2];

	memcpy(halves, code, sizeof(halves));
	if (machine->conditional_left) {
		machine->conditional_left--;
		out->conditional = true;
	}
	out->length = halves[0] >= 0xe800 ? 4 : 2;
	if (out->length == 4)
		execute_wide(machine, (uint32_t)halves[0] << 16 | halves[1], out);
	else
		execute_narrow(machine, halves[0], out);
}

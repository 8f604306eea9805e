/* x86 and x86_64: the length of every instruction, and what some do to the stack. */
#include "base/cursor.h"
#include "host/unwind/instructions/execute.h"

/*
 * What follows each opcode. m: ModRM. b, w: an immediate of 1 or 2 bytes. z: of 2 or 4, by operand
 * size. v: of 2, 4 or 8. B, Z: ModRM and b or z. a: an address. e: 3 bytes. g: ModRM, and for TEST
 * an immediate. p: it is a prefix. x: no such instruction.
 */
static const char one_byte_forms[] = "mmmmbz..mmmmbz.xmmmmbz..mmmmbz.."
				     "mmmmbzp.mmmmbzp.mmmmbzp.mmmmbzp."
				     "................................"
				     "..mmppppzZbB....bbbbbbbbbbbbbbbb"
				     "BZBBmmmmmmmmmmmm..........x....."
				     "aaaa....bz......bbbbbbbbvvvvvvvv"
				     "BBw.mmBZe.w..b..mmmmbb..mmmmmmmm"
				     "bbbbbbbbzzxb....p.pp..gg......mm";
static const char two_byte_forms[] = "mmmmx.....xxxm.Bmmmmmmmmmmmmmmmm"
				     "mmmmxxxxmmmmmmmm......x.xxxxxxxx"
				     "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmmBBBBmmm.mmxxmmmm"
				     "zzzzzzzzzzzzzzzzmmmmmmmmmmmmmmmm"
				     "...mBmxx...mBmmmmmmmmmmmmxBmmmmm"
				     "mmBmBBBm........mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmx";
_Static_assert(sizeof(one_byte_forms) == 257 && sizeof(two_byte_forms) == 257, "one per opcode");

enum {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8
};

#define TWO_BYTE 0x100	   /* added to opcodes that follow 0x0f */
#define OTHER_OPCODE 0x200 /* of no interest */

struct x86_instruction {
	bool is_64;
	bool narrow_operand;
	bool narrow_address;
	bool no_track;
	bool finds_itself; /* a call of the next instruction, which takes the address */
	uint8_t rex;
	unsigned opcode;
	unsigned extension; /* ModRM's middle field, as a part of the opcode */
	unsigned reg;	    /* the same as a register */
	unsigned direct;    /* the other operand if it is a register, or NO_REGISTER */
	unsigned base;	    /* or else its base register, if that and `displacement` are all */
	bool indexed;
	int64_t displacement;
	int64_t immediate;
};

static unsigned dwarf_number(const struct x86_instruction *op, unsigned low_bits, unsigned rex_bit)
{
	static const uint8_t numbers_64[] = { 0, 2, 1, 3, 7, 6, 4, 5 };

	if (op->rex & rex_bit)
		return 8 + (low_bits & 7);
	return op->is_64 ? numbers_64[low_bits & 7] : low_bits & 7;
}

static int64_t read_signed(struct cursor *in, unsigned size)
{
	uint64_t value = cursor_number(in, size);

	return size && size < 8 ? sign_extend((uint32_t)value, 8 * size) : (int64_t)value;
}

static void read_operands(struct cursor *in, struct x86_instruction *op)
{
	uint8_t byte = cursor_u8(in);
	unsigned mode = byte >> 6, base = byte & 7;

	op->extension = field(byte, 3, 3);
	op->reg = dwarf_number(op, op->extension, REX_R);
	if (mode == 3) {
		op->direct = dwarf_number(op, base, REX_B);
		return;
	}
	if (op->narrow_address && !op->is_64) {
		cursor_take(in, mode == 0 && base == 6 ? 2 : mode);
		return;
	}
	if (base == 4) {
		byte = cursor_u8(in);
		base = byte & 7;
		op->indexed = field(byte, 3, 3) != 4 || (op->rex & REX_X);
	}
	if (mode == 0 && base == 5) {
		cursor_u32(in);
		return;
	}
	op->displacement = read_signed(in, mode == 2 ? 4 : mode);
	if (!op->indexed)
		op->base = dwarf_number(op, base, REX_B);
}

/* After a VEX or EVEX prefix. */
static char read_vector_opcode(struct cursor *in, uint8_t prefix)
{
	unsigned map = cursor_u8(in) & 7;
	uint8_t opcode;

	cursor_take(in, prefix == 0xc5 ? 0 : prefix == 0xc4 ? 1 : 2);
	opcode = cursor_u8(in);
	if (prefix == 0xc5 || map == 1)
		return two_byte_forms[opcode];
	return map == 3 ? 'B' : 'm';
}

/* Returns the opcode's form. */
static char read_opcode(struct cursor *in, struct x86_instruction *op)
{
	uint8_t byte = cursor_u8(in);

	for (; one_byte_forms[byte] == 'p' || (op->is_64 && byte >> 4 == 4); byte = cursor_u8(in)) {
		op->narrow_operand |= byte == 0x66;
		op->narrow_address |= byte == 0x67;
		op->no_track |= byte == 0x3e;
		op->rex = byte >> 4 == 4 ? byte : 0;
	}
	op->opcode = OTHER_OPCODE;
	if ((byte == 0xc4 || byte == 0xc5 || byte == 0x62) && in->left &&
	    (op->is_64 || *in->next >= 0xc0))
		return read_vector_opcode(in, byte);
	if (byte != 0x0f) {
		op->opcode = byte;
		return one_byte_forms[byte];
	}
	byte = cursor_u8(in);
	if (byte == 0x38 || byte == 0x3a) {
		cursor_u8(in);
		return byte == 0x3a ? 'B' : 'm';
	}
	op->opcode = TWO_BYTE + byte;
	return two_byte_forms[byte];
}

static unsigned immediate_size(const struct x86_instruction *op, char form)
{
	unsigned operand_size = op->narrow_operand && !(op->rex & REX_W) ? 2 : 4;

	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'z':
	case 'Z':
		return operand_size;
	case 'v':
		return op->rex & REX_W ? 8 : operand_size;
	case 'a':
		return (op->is_64 ? 8U : 4U) >> op->narrow_address;
	case 'g':
		return op->extension > 1 ? 0 : op->opcode & 1 ? operand_size : 1;
	default:
		return 0;
	}
}

static void push(struct machine *machine, unsigned from)
{
	const struct unwind_target *target = machine->target;

	machine_store(machine, from, target->sp, -target->word_size);
	machine_add(machine, target->sp, target->sp, -target->word_size);
}

static void pop(struct machine *machine, unsigned to)
{
	const struct unwind_target *target = machine->target;

	machine_load(machine, to, target->sp, 0);
	machine_add(machine, target->sp, target->sp, target->word_size);
}

static enum flow indirect_jump_flow(const struct x86_instruction *op)
{
	if (op->no_track || op->indexed)
		return FLOW_SWITCH;
	return op->direct == NO_REGISTER ? FLOW_LEAVE : FLOW_INDIRECT;
}

static bool execute_control(struct machine *machine, const struct x86_instruction *op,
			    struct instruction *out)
{
	unsigned opcode = op->opcode;

	out->conditional = opcode >> 4 == 7 || opcode >> 4 == 0x18 || opcode >> 2 == 0xe0 >> 2;
	if (out->conditional || opcode == 0xe9 || opcode == 0xeb) {
		instruction_goes(out, FLOW_JUMP, out->length + op->immediate);
	} else if (op->finds_itself) {
		push(machine, NO_REGISTER);
	} else if (opcode == 0xe8) {
		instruction_goes(out, FLOW_CALL, out->length + op->immediate);
	} else if (opcode == 0xff && op->extension == 2) {
		out->flow = FLOW_INDIRECT_CALL;
	} else if (opcode == 0xff && op->extension == 4) {
		out->flow = indirect_jump_flow(op);
	} else if (opcode == 0xc2 || opcode == 0xc3) {
		pop(machine, machine->target->pc);
		out->flow = FLOW_RETURN;
	} else if (opcode == 0xcc || opcode == 0xf4 || opcode == 0xca || opcode == 0xcb ||
		   opcode == 0xcf) {
		out->flow = FLOW_STOP;
	} else {
		return false;
	}
	return true;
}

static bool execute_stack(struct machine *machine, const struct x86_instruction *op)
{
	const struct unwind_target *target = machine->target;
	unsigned opcode = op->opcode;

	if (opcode >> 3 == 0x50 >> 3) {
		push(machine, dwarf_number(op, opcode, REX_B));
	} else if (opcode >> 3 == 0x58 >> 3) {
		pop(machine, dwarf_number(op, opcode, REX_B));
	} else if (opcode == 0x68 || opcode == 0x6a || opcode == 0x9c ||
		   (opcode == 0xff && op->extension == 6)) {
		push(machine, op->direct);
	} else if (opcode == 0x8f || opcode == 0x9d) {
		pop(machine, op->direct);
	} else if (opcode == 0xc9) {
		machine_add(machine, target->sp, target->frame_pointer, 0);
		pop(machine, target->frame_pointer);
	} else if (opcode == 0x60 || opcode == 0x61 || opcode == 0x94 || opcode == 0xc8) {
		machine_forget(machine, target->sp);
	} else {
		return false;
	}
	return true;
}

/* gcc ends a realigned frame with `lea -WORD(%reg), %sp; ret`, where %reg holds the CFA. */
static bool execute_realigned_return(struct machine *machine, const struct x86_instruction *op,
				     uint8_t next, struct instruction *out)
{
	const struct unwind_target *target = machine->target;

	if (op->opcode != 0x8d || op->reg != target->sp || next != 0xc3 ||
	    op->displacement != -target->word_size || op->base >= UNWIND_REGISTERS ||
	    machine->registers[op->base].kind != TERM_LOAD)
		return false;
	machine->registers[target->sp] = machine->registers[op->base];
	machine->registers[target->pc] = term_of(TERM_LOAD, REGISTER_CFA, -target->word_size);
	out->flow = FLOW_RETURN;
	return true;
}

enum {
	ALU_ADD = 0,
	ALU_SUB = 5,
	ALU_CMP = 7
};

/* An instruction that works on whole words. */
static bool execute_word(struct machine *machine, const struct x86_instruction *op)
{
	bool has_immediate = op->opcode == 0x81 || op->opcode == 0x83;

	if (has_immediate && op->extension == ALU_ADD)
		machine_add(machine, op->direct, op->direct, op->immediate);
	else if (has_immediate && op->extension == ALU_SUB)
		machine_add(machine, op->direct, op->direct, -op->immediate);
	else if (op->opcode == 0x89 && op->direct != NO_REGISTER)
		machine_add(machine, op->direct, op->reg, 0);
	else if (op->opcode == 0x89)
		machine_store(machine, op->reg, op->base, op->displacement);
	else if (op->opcode == 0x8b && op->direct != NO_REGISTER)
		machine_add(machine, op->reg, op->direct, 0);
	else if (op->opcode == 0x8b)
		machine_load(machine, op->reg, op->base, op->displacement);
	else if (op->opcode == 0x8d)
		machine_add(machine, op->reg, op->base, op->displacement);
	else
		return false;
	return true;
}

static void forget_result(struct machine *machine, const struct x86_instruction *op)
{
	unsigned opcode = op->opcode;
	bool is_arithmetic = opcode < 0x40 && opcode >> 3 != ALU_CMP;

	if ((is_arithmetic && (opcode & 7) == 1) || opcode == 0x87 || opcode == 0x89 ||
	    opcode == 0xc7 || ((opcode == 0x81 || opcode == 0x83) && op->extension != ALU_CMP))
		machine_forget(machine, op->direct);
	if ((is_arithmetic && (opcode & 7) == 3) || opcode == 0x87 || opcode == 0x8b ||
	    opcode == 0x8d)
		machine_forget(machine, op->reg);
	if (opcode >> 3 == 0xb8 >> 3)
		machine_forget(machine, dwarf_number(op, opcode, REX_B));
}

void execute_x86(struct machine *machine, const uint8_t *code, struct instruction *out)
{
	struct cursor in = cursor_over(code, 15);
	struct x86_instruction op = {
		.is_64 = machine->target->word_size == 8,
		.direct = NO_REGISTER,
		.base = NO_REGISTER,
	};
	char form = read_opcode(&in, &op);
	bool is_word = op.is_64 ? op.rex & REX_W : !op.narrow_operand;

	if (form == 'm' || form == 'B' || form == 'Z' || form == 'g')
		read_operands(&in, &op);
	op.immediate = read_signed(&in, immediate_size(&op, form));
	out->length = (unsigned)(in.next - code);
	op.finds_itself = op.opcode == 0xe8 && !op.immediate &&
			  (*in.next >> 3 == 0x58 >> 3 || memcmp(in.next, "\x81\x04\x24", 3) == 0);
	if (form == 'x' || cursor_overran(&in))
		out->flow = FLOW_STOP;
	else if (!execute_control(machine, &op, out) && !execute_stack(machine, &op) &&
		 !execute_realigned_return(machine, &op, *in.next, out) &&
		 !(is_word && execute_word(machine, &op)))
		forget_result(machine, &op);
}

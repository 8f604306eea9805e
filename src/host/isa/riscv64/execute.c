/* What RV64GC instructions do to the stack. */
#include "host/isa/riscv64/private.h"

enum {
	ZERO,
	RA,
	SP,
	T0 = 5,
	T1,
	T3 = 28,
	PC = 32
};

enum {
	OP_LOAD = 0x03,
	OP_IMMEDIATE = 0x13,
	OP_AUIPC = 0x17,
	OP_IMMEDIATE_32 = 0x1b,
	OP_STORE = 0x23,
	OP_REGISTER = 0x33,
	OP_LUI = 0x37,
	OP_REGISTER_32 = 0x3b,
	OP_BRANCH = 0x63,
	OP_JALR = 0x67,
	OP_JAL = 0x6f,
};

#define DOUBLEWORD 3
#define EBREAK 0x00100073

/* Gathers an immediate: `places` names the bit of the result for each bit from `top` down. */
static uint32_t gather(uint32_t word, unsigned top, const char *places)
{
	uint32_t value = 0;

	for (; *places; places++, top--)
		if (*places != '-')
			value |= field(word, top, 1)
				 << (*places <= '9' ? *places - '0' : *places - 'a' + 10);
	return value;
}

static void add_immediate(struct machine *machine, unsigned to, unsigned from, int64_t value)
{
	if (from == ZERO)
		machine_constant(machine, to, value);
	else
		machine_add(machine, to, from, value);
}

static void jump_and_link(struct instruction *out, unsigned link, int64_t distance)
{
	instruction_goes(out, link == ZERO ? FLOW_JUMP : FLOW_CALL, distance);
}

static void jump_register(struct machine *machine, struct instruction *out, unsigned link,
			  unsigned through)
{
	if (link == RA) {
		out->flow = FLOW_INDIRECT_CALL;
	} else if (through == RA || through == T0) {
		machine_add(machine, PC, through, 0);
		out->flow = FLOW_RETURN;
	} else {
		out->flow = link == T1 && through == T3 ? FLOW_LEAVE : FLOW_INDIRECT;
	}
}

static void execute_compressed_register(struct machine *machine, uint32_t word,
					struct instruction *out)
{
	unsigned first = field(word, 7, 5), second = field(word, 2, 5);
	bool high = field(word, 12, 1);

	if (second && high)
		machine_add_register(machine, first, first, second, 1);
	else if (second)
		machine_add(machine, first, second, 0);
	else if (first)
		jump_register(machine, out, high ? RA : ZERO, first);
	else
		out->flow = FLOW_STOP;
}

static void execute_compressed(struct machine *machine, uint32_t word, struct instruction *out)
{
	unsigned to = field(word, 7, 5);
	int64_t small = sign_extend(gather(word, 12, "5-----43210"), 6);

	/* In octal: the quadrant, then the function. */
	switch (field(word, 0, 2) << 3 | field(word, 13, 3)) {
	case 000: /* c.addi4spn */
		machine_add(machine, 8 + field(word, 2, 3), SP, gather(word, 12, "54987623"));
		break;
	case 002:
	case 003:
		machine_forget(machine, 8 + field(word, 2, 3));
		break;
	case 010:
	case 011:
		machine_add(machine, to, to, small);
		break;
	case 012:
		machine_constant(machine, to, small);
		break;
	case 013:
		if (to == SP)
			machine_add(machine, SP, SP,
				    sign_extend(gather(word, 12, "9-----46875"), 10));
		else
			machine_constant(machine, to, small * 4096);
		break;
	case 014:
		machine_forget(machine, 8 + field(word, 7, 3));
		break;
	case 015:
		instruction_goes(out, FLOW_JUMP, sign_extend(gather(word, 12, "b498a673215"), 12));
		break;
	case 016:
	case 017:
		instruction_goes(out, FLOW_JUMP, sign_extend(gather(word, 12, "843---76215"), 9));
		out->conditional = true;
		break;
	case 020:
	case 022:
		machine_forget(machine, to);
		break;
	case 023:
		machine_load(machine, to, SP, gather(word, 12, "5-----43876"));
		break;
	case 024:
		execute_compressed_register(machine, word, out);
		break;
	case 027:
		machine_store(machine, field(word, 2, 5), SP, gather(word, 12, "543876"));
		break;
	default:
		break;
	}
}

/* With the jalr that follows it, auipc is a direct call or jump. */
static void execute_auipc(struct machine *machine, const uint8_t *code, struct instruction *out)
{
	uint32_t words[2];
	unsigned to;

	memcpy(words, code, sizeof(words));
	to = field(words[0], 7, 5);
	machine_forget(machine, to);
	if (field(words[1], 0, 7) != OP_JALR || field(words[1], 15, 5) != to)
		return;
	out->length = sizeof(words);
	jump_and_link(out, field(words[1], 7, 5),
		      (int32_t)(words[0] & 0xfffff000) + sign_extend(words[1] >> 20, 12));
}

static void execute_arithmetic(struct machine *machine, uint32_t word)
{
	unsigned opcode = field(word, 0, 7), to = field(word, 7, 5), from = field(word, 15, 5);

	if (field(word, 12, 3) == 0 && (opcode == OP_IMMEDIATE || opcode == OP_IMMEDIATE_32))
		add_immediate(machine, to, from, sign_extend(word >> 20, 12));
	else if ((word & 0xbe00707f) == OP_REGISTER) /* add, sub */
		machine_add_register(machine, to, from, field(word, 20, 5),
				     field(word, 30, 1) ? -1 : 1);
	else
		machine_forget(machine, to);
}

static void execute_wide(struct machine *machine, uint32_t word, struct instruction *out)
{
	unsigned to = field(word, 7, 5), base = field(word, 15, 5);
	bool is_word = field(word, 12, 3) == DOUBLEWORD;

	switch (field(word, 0, 7)) {
	case OP_LOAD:
		machine_load(machine, to, is_word ? base : NO_REGISTER,
			     sign_extend(word >> 20, 12));
		break;
	case OP_STORE:
		machine_store(machine, is_word ? field(word, 20, 5) : NO_REGISTER, base,
			      sign_extend(word >> 25 << 5 | to, 12));
		break;
	case OP_IMMEDIATE:
	case OP_IMMEDIATE_32:
	case OP_REGISTER:
	case OP_REGISTER_32:
		execute_arithmetic(machine, word);
		break;
	case OP_LUI:
		machine_constant(machine, to, (int32_t)(word & 0xfffff000));
		break;
	case OP_BRANCH:
		instruction_goes(out, FLOW_JUMP,
				 sign_extend(gather(word, 31, "ca98765-------------4321b"), 13));
		out->conditional = true;
		break;
	case OP_JAL:
		jump_and_link(out, to, sign_extend(gather(word, 31, "ka987654321bjihgfedc"), 21));
		break;
	case OP_JALR:
		jump_register(machine, out, to, base);
		break;
	default:
		break;
	}
}

void riscv_execute(struct machine *machine, const uint8_t *code, struct instruction *out)
{
	uint32_t word;

	memcpy(&word, code, sizeof(word));
	out->length = field(word, 0, 2) == 3 ? 4 : 2;
	if (field(word, 0, 16) == 0 || word == EBREAK)
		out->flow = FLOW_STOP;
	else if (out->length == 2)
		execute_compressed(machine, word, out);
	else if (field(word, 0, 7) == OP_AUIPC)
		execute_auipc(machine, code, out);
	else
		execute_wide(machine, word, out);
}

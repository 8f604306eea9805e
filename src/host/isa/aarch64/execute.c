/* What AArch64 instructions do to the stack. */
#include "host/isa/aarch64/private.h"

enum {
	IP0 = 16,
	IP1,
	LR = 30,
	SP,
	PC
};

/* In most fields 31 is the zero register, not the stack pointer. */
static unsigned general(uint32_t word, unsigned low)
{
	return field(word, low, 5) == SP ? NO_REGISTER : field(word, low, 5);
}

static void execute_register_branch(struct machine *machine, uint32_t word, struct instruction *out)
{
	unsigned through = field(word, 5, 5);

	switch (field(word, 21, 3)) {
	case 0:
		out->flow = through == IP0 || through == IP1 ? FLOW_LEAVE : FLOW_INDIRECT;
		break;
	case 1:
		out->flow = FLOW_INDIRECT_CALL;
		break;
	case 2:
		machine_add(machine, PC, through == SP ? LR : through, 0); /* 31 in retaa, retab */
		out->flow = FLOW_RETURN;
		break;
	default:
		out->flow = FLOW_STOP;
	}
}

static void execute_control(struct machine *machine, uint32_t word, struct instruction *out)
{
	if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
		instruction_goes(out, word >> 31 ? FLOW_CALL : FLOW_JUMP,
				 4 * sign_extend(word, 26));
	} else if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) { /* b.cond, cbz */
		instruction_goes(out, FLOW_JUMP, 4 * sign_extend(word >> 5, 19));
		out->conditional = true;
	} else if ((word & 0x7e000000) == 0x36000000) { /* tbz */
		instruction_goes(out, FLOW_JUMP, 4 * sign_extend(word >> 5, 14));
		out->conditional = true;
	} else if ((word & 0xfe000000) == 0xd6000000) {
		execute_register_branch(machine, word, out);
	} else if (word >> 24 == 0xd4 && field(word, 21, 3)) { /* brk, hlt */
		out->flow = FLOW_STOP;
	}
}

static void transfer(struct machine *machine, uint32_t word, unsigned number, int64_t offset)
{
	unsigned base = field(word, 5, 5);
	bool is_word =
		word >> 31 && !field(word, 26, 1) && (word >> 30 == 3 || !field(word, 28, 1));

	if (field(word, 26, 1))
		return; /* a vector register */
	if (!field(word, 22, 1))
		machine_store(machine, is_word ? number : NO_REGISTER, base, offset);
	else if (is_word)
		machine_load(machine, number, base, offset);
	else
		machine_forget(machine, number);
}

static void execute_pair(struct machine *machine, uint32_t word)
{
	unsigned base = field(word, 5, 5), indexing = field(word, 23, 2);
	unsigned size = field(word, 26, 1) ? 4U << (word >> 30) : 4U << (word >> 31);
	int64_t offset = size * sign_extend(word >> 15, 7);
	int64_t first = indexing == 1 ? 0 : offset;

	transfer(machine, word, general(word, 10), first + size);
	transfer(machine, word, general(word, 0), first);
	if (indexing & 1)
		machine_add(machine, base, base, offset);
}

static void execute_memory(struct machine *machine, uint32_t word)
{
	unsigned base = field(word, 5, 5), indexing = field(word, 10, 2);
	int64_t offset = sign_extend(word >> 12, 9);

	if ((word & 0x3a000000) == 0x28000000) {
		execute_pair(machine, word);
	} else if ((word & 0x3b000000) == 0x39000000) {
		transfer(machine, word, general(word, 0), field(word, 10, 12) << (word >> 30));
	} else if ((word & 0x3b200000) == 0x38000000) {
		transfer(machine, word, general(word, 0), indexing == 1 ? 0 : offset);
		if (indexing & 1)
			machine_add(machine, base, base, offset);
	}
}

static void execute_data(struct machine *machine, uint32_t word)
{
	unsigned to = field(word, 0, 5), from = field(word, 5, 5);
	int sign = field(word, 30, 1) ? -1 : 1;

	if ((word & 0xbf800000) == 0x91000000) /* add, sub with an immediate */
		machine_add(machine, to, from,
			    sign * (int64_t)(field(word, 10, 12) << 12 * field(word, 22, 1)));
	else if ((word & 0xbfe0fc00) == 0x8b206000) /* with a whole register */
		machine_add_register(machine, to, from, general(word, 16), sign);
	else if ((word & 0xffe0ffe0) == 0xaa0003e0) /* mov */
		machine_add(machine, general(word, 0), general(word, 16), 0);
	else if ((word & 0x7fe00000) == 0x52800000) /* movz */
		machine_constant(machine, general(word, 0), field(word, 5, 16));
	else if ((word & 0xff800000) == 0x92000000 || (word & 0xbfe00000) == 0x8b200000)
		machine_forget(machine, to); /* and, add, sub: these may write the stack pointer */
	else if ((word & 0x1fe00000) != 0x1a400000) /* ccmp has flags in that field */
		machine_forget(machine, general(word, 0));
}

void aarch64_execute(struct machine *machine, const uint8_t *code, struct instruction *out)
{
	uint32_t word;

	memcpy(&word, code, sizeof(word));
	out->length = sizeof(word);
	if (word >> 16 == 0)
		out->flow = FLOW_STOP;
	else if (field(word, 26, 3) == 5)
		execute_control(machine, word, out);
	else if ((word & 0x0a000000) == 0x08000000)
		execute_memory(machine, word);
	else if (field(word, 26, 3) == 4 || field(word, 25, 3) == 5)
		execute_data(machine, word);
	else if ((word & 0xffa0f800) == 0x04205000) /* addvl, addpl */
		machine_forget(machine, field(word, 0, 5));
}

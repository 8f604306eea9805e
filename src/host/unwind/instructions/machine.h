/*
 * Runs instructions on symbols in place of numbers, to learn what a stretch of code does to the
 * stack. Each value is a term over the registers at the start of the run. Only moves, additions,
 * loads and stores are followed, which is all that prologues and epilogues are made of.
 */
#ifndef HOST_UNWIND_INSTRUCTIONS_MACHINE_H
#define HOST_UNWIND_INSTRUCTIONS_MACHINE_H

#include "host/unwind/rules/rule.h"

#define BASE_CONSTANT (REGISTER_CFA + 1)
#define BASE_LOST (REGISTER_CFA + 2) /* the stack pointer after a change by an unknown amount */
#define MAX_SLOTS 24
#define LONGEST_INSTRUCTION 32 /* the most that a decoder looks at */

enum flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_INDIRECT_CALL,
	FLOW_JUMP,
	FLOW_SWITCH,   /* an indirect jump that stays in the function */
	FLOW_LEAVE,    /* an indirect jump to another function, as in a PLT stub */
	FLOW_INDIRECT, /* an indirect jump that may do either */
	FLOW_RETURN,   /* to the value that is now in the pc register */
	FLOW_STOP,     /* a trap, or no instruction */
};

/* On ARM, the lowest bit of a code address is set for Thumb code. */
struct instruction {
	uint64_t address; /* given to the decoder */
	unsigned length;
	enum flow flow;
	bool conditional;
	uint64_t target;
};

/* A register that has been saved on the stack. */
struct saved_register {
	struct term address;
	struct term value;
};

struct machine {
	const struct unwind_target *target;
	struct term registers[UNWIND_REGISTERS];
	uint8_t conditional_left; /* in a Thumb IT block */
	uint8_t slot_count;
	struct saved_register slots[MAX_SLOTS];
};

void machine_start(struct machine *machine, const struct unwind_target *target);

void machine_forget(struct machine *machine, unsigned to);
void machine_constant(struct machine *machine, unsigned to, int64_t value);
void machine_add(struct machine *machine, unsigned to, unsigned from, int64_t offset);

/* to = from + factor * other, if `other` holds a constant. */
void machine_add_register(struct machine *machine, unsigned to, unsigned from, unsigned other,
			  int factor);

/* These move one word. `from` may be NO_REGISTER, for a value of no interest. */
void machine_load(struct machine *machine, unsigned to, unsigned base, int64_t offset);
void machine_store(struct machine *machine, unsigned from, unsigned base, int64_t offset);

/* Returns from the function as a rule of sums and loads says. False for any other rule. */
bool machine_return_by(struct machine *machine, const struct rule *rule);

/* `width` bits of an instruction, from bit `low` up. */
static inline uint32_t field(uint32_t word, unsigned low, unsigned width)
{
	return word >> low & ((1U << width) - 1);
}

static inline int64_t sign_extend(uint32_t value, unsigned width)
{
	return (int32_t)(value << (32 - width)) >> (32 - width);
}

static inline void instruction_goes(struct instruction *out, enum flow flow, int64_t distance)
{
	out->flow = flow;
	out->target = out->address + (uint64_t)distance;
}

#endif

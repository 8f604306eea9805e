/*
 * Runs instructions on symbols in place of numbers, to learn what a stretch of code does to the
 * stack. Each value is a term over the registers at the start of the run. Only moves, additions,
 * loads and stores are followed, which is all that prologues and epilogues are made of.
 */
#ifndef HOST_ISA_MACHINE_H
#define HOST_ISA_MACHINE_H

#include "host/isa/instruction.h"
#include "host/isa/term.h"

#define BASE_CONSTANT (REGISTER_CFA + 1)
#define BASE_LOST (REGISTER_CFA + 2) /* the stack pointer after a change by an unknown amount */
#define MAX_SLOTS 24

/* A register that has been saved on the stack. */
struct saved_register {
	struct term address;
	struct term value;
};

struct machine {
	const struct unwind_target *target;
	struct term registers[UNWIND_REGISTERS];
	uint8_t conditional_left; /* in a Thumb IT block */
	/* A prologue has followed a call. So the call never returns, and its function has ended. */
	bool has_overrun;
	uint8_t slot_count;
	struct saved_register slots[MAX_SLOTS];
};

void machine_start(struct machine *machine, const struct unwind_target *target);

/* Runs the instruction at an address. Its flow is FLOW_STOP where the source has none. */
struct instruction machine_execute(struct machine *machine, const struct code_source *source,
				   uint64_t address);

/* Notes that a call has returned, and has so used up the link register. */
void machine_return_from_call(struct machine *machine);

/* `base` + `offset`, and the word there. Both are TERM_UNKNOWN unless `base` is a sum. */
struct term term_plus(struct term base, int64_t offset);
struct term machine_word_at(const struct machine *machine, struct term base, int64_t offset);

/* `number` may be NO_REGISTER. */
struct term machine_value(const struct machine *machine, unsigned number);
bool machine_has_constant(const struct machine *machine, unsigned number, int64_t *value);

void machine_assign(struct machine *machine, unsigned to, struct term value);
void machine_forget(struct machine *machine, unsigned to);
void machine_constant(struct machine *machine, unsigned to, int64_t value);
void machine_add(struct machine *machine, unsigned to, unsigned from, int64_t offset);

/* to = from + factor * other, if `other` holds a constant, or in a plain sum either does. */
void machine_add_register(struct machine *machine, unsigned to, unsigned from, unsigned other,
			  int factor);

/* to = from * factor, if `from` holds a constant. */
void machine_multiply(struct machine *machine, unsigned to, unsigned from, int32_t factor);

/* These move one word. `from` may be NO_REGISTER, for a value of no interest. */
void machine_load(struct machine *machine, unsigned to, unsigned base, int64_t offset);
void machine_store(struct machine *machine, unsigned from, unsigned base, int64_t offset);

#endif

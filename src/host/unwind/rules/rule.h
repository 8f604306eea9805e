/*
 * A rule says how to get from a frame at one address to its caller's. It is flat: a list of terms,
 * one for each register that changes, which needs no table to apply.
 */
#ifndef HOST_UNWIND_RULES_RULE_H
#define HOST_UNWIND_RULES_RULE_H

#include "host/unwind/rules/frame_expression.h"

enum rule_kind {
	RULE_UNKNOWN,	/* nothing describes this code */
	RULE_MISSING,	/* the host lacks the module */
	RULE_DEAD_END,	/* this code switches stacks and leaves no way back */
	RULE_STRAY,	/* nothing returns to this address */
	RULE_OUTERMOST, /* there is no caller */
	RULE_NO_CALLER, /* a table or a name says so, which the stack must bear out */
	/* The rest have terms. */
	RULE_TABLE,    /* from a table entry */
	RULE_KNOWN,    /* from a layout of the kernel's, or from instructions that leave no doubt */
	RULE_INFERRED, /* from instructions: a guess, to be checked */
};

struct rule {
	const Dwarf_Op *expressions; /* or NULL */
	struct term cfa;	     /* also the caller's stack pointer, unless a term gives that */
	struct term return_address;
	uint8_t kind;
	bool is_signal_frame;
	bool not_called; /* this address was put on the stack by other means than a call */
	/* No call precedes this address, so a step that returns here is probably wrong. */
	bool follows_no_call;
	/*
	 * The CFA is the stack or frame pointer plus an offset, and all else is loaded from offsets
	 * to the CFA. `frame_pointer_term` counts from 1, and is 0 where that register is kept.
	 */
	bool is_simple;
	uint8_t frame_pointer_term;
	uint8_t term_count;
	struct term terms[UNWIND_REGISTERS]; /* a stored rule ends after those in use */
};

static inline size_t rule_size(const struct rule *rule)
{
	return offsetof(struct rule, terms) + rule->term_count * sizeof(struct term);
}

/* Also clears the padding, so that equal rules have equal bytes. */
static inline void rule_start(struct rule *rule, enum rule_kind kind)
{
	memset(rule, 0, offsetof(struct rule, terms));
	rule->kind = (uint8_t)kind;
}

/* At most once for each register. */
void rule_add(struct rule *rule, unsigned number, struct term term);

/* Call it once all terms are there. */
void rule_finish(struct rule *rule, const struct unwind_target *target);

/* Sets the caller's registers and CFA, and its pc to the return address as it was stored. */
enum stack_end rule_apply(const struct rule *rule, const struct unwind_target *target,
			  const struct dump *dump, const struct frame_state *frame,
			  struct frame_state *caller);

#endif

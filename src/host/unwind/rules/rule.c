#include "host/unwind/rules/rule.h"

void rule_add(struct rule *rule, unsigned number, struct term term)
{
	term.number = (uint16_t)number;
	rule->terms[rule->term_count++] = term;
}

static bool is_in_frame(const struct term *term)
{
	return term->kind == TERM_LOAD && term->base == REGISTER_CFA;
}

void rule_finish(struct rule *rule, const struct unwind_target *target)
{
	rule->is_simple =
		rule->cfa.kind == TERM_SUM && !rule->is_signal_frame &&
		(rule->cfa.base == target->sp || rule->cfa.base == target->frame_pointer) &&
		is_in_frame(&rule->return_address);
	for (unsigned i = 0; i < rule->term_count; i++) {
		const struct term *term = &rule->terms[i];

		if (!is_in_frame(term) || term->number == target->sp)
			rule->is_simple = false;
		if (term->number == target->frame_pointer)
			rule->frame_pointer_term = (uint8_t)(i + 1);
	}
}

struct evaluation {
	const struct rule *rule;
	const struct unwind_target *target;
	const struct dump *dump;
	const struct frame_state *frame;
	uint64_t cfa;
	uint64_t address; /* of the last load */
};

static inline enum stack_end evaluate(struct evaluation *in, const struct term *term,
				      uint64_t *value)
{
	if (term->kind == TERM_UNKNOWN)
		return STACK_NO_UNWIND_INFO;
	if (term->kind >= TERM_EXPRESSION) {
		enum stack_end end = frame_expression_evaluate(in->rule->expressions + term->offset,
							       in->dump, in->frame, in->cfa, value);

		if (end != STEPPED)
			return end;
	} else if (term->base == REGISTER_CFA) {
		*value = in->cfa + (uint64_t)term->offset;
	} else if (frame_knows(in->frame, term->base)) {
		*value = in->frame->values[term->base] + (uint64_t)term->offset;
	} else {
		return STACK_NO_REGISTERS;
	}
	*value = target_word(in->target, *value);
	if (term->kind == TERM_SUM || term->kind == TERM_EXPRESSION)
		return STEPPED;
	in->address = *value;
	return dump_read(in->dump, in->address, value) ? STEPPED : dump_miss(in->dump, in->address);
}

/* Compilers do not say when an epilogue has popped a register. Its slot is then below the dump. */
static bool was_popped(const struct evaluation *in, const struct term *term)
{
	return term->kind == TERM_LOAD && in->address && in->address < in->dump->start;
}

/* The usual case, in which nothing fails. Returns false if something does. */
static bool apply_simple(const struct rule *rule, const struct unwind_target *target,
			 const struct dump *dump, const struct frame_state *frame,
			 struct frame_state *caller)
{
	uint64_t cfa =
		target_word(target, frame->values[rule->cfa.base] + (uint64_t)rule->cfa.offset);
	uint64_t known = (frame->known | bit(REGISTER_CFA) | bit(target->sp)) &
			 ~bit(rule->return_address.number);
	const struct dump words = *dump;

	if (!frame_knows(frame, rule->cfa.base))
		return false;
	*caller = *frame;
	caller->values[REGISTER_CFA] = caller->values[target->sp] = cfa;
	for (const struct term *term = rule->terms; term < rule->terms + rule->term_count; term++) {
		if (!dump_read(&words, cfa + (uint64_t)term->offset, &caller->values[term->number]))
			return false;
		known |= bit(term->number);
	}
	caller->known = known;
	return dump_read(&words, cfa + (uint64_t)rule->return_address.offset, &caller->pc);
}

enum stack_end rule_apply(const struct rule *rule, const struct unwind_target *target,
			  const struct dump *dump, const struct frame_state *frame,
			  struct frame_state *caller)
{
	if (rule->is_simple && apply_simple(rule, target, dump, frame, caller))
		return STEPPED;

	struct evaluation in = { rule, target, dump, frame, 0, 0 };
	uint64_t value = 0;
	enum stack_end end = evaluate(&in, &rule->cfa, &value);

	if (end != STEPPED)
		return end;
	in.cfa = value;
	*caller = *frame;
	frame_set(caller, REGISTER_CFA, in.cfa);
	frame_set(caller, target->sp, in.cfa);
	end = evaluate(&in, &rule->return_address, &caller->pc);
	if (end == STACK_BAD_FRAME && was_popped(&in, &rule->return_address) &&
	    frame_knows(frame, target->link)) {
		caller->pc = frame->values[target->link];
		end = STEPPED;
	}
	/* The call has overwritten the register that it left the return address in. */
	caller->known &= ~bit(rule->return_address.number);
	for (const struct term *term = rule->terms; term < rule->terms + rule->term_count; term++) {
		in.address = 0;
		if (evaluate(&in, term, &value) == STEPPED)
			frame_set(caller, term->number, value);
		else if (!was_popped(&in, term))
			caller->known &= ~bit(term->number);
	}
	return end;
}

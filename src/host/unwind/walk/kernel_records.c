#include "host/unwind/walk/kernel_records.h"

#include "host/module/carried.h"
#include "host/unwind/walk/calls.h"

struct kernel_record kernel_record_of(const struct unwind_target *target)
{
	const struct frame_record *layout =
		target->kernel_record ? target->kernel_record : target->records;

	if (!layout)
		return (struct kernel_record){ 0 };
	return (struct kernel_record){
		.previous = (int64_t)layout->previous * target->word_size,
		.return_address = (int64_t)layout->return_address * target->word_size,
		.floats = layout->floats,
		.starts_with_link = target->chains_start_with_link,
	};
}

/* The address that a term loads from, as a register plus an offset. */
struct load_address {
	unsigned base;
	int64_t offset;
};

static bool place_of(const struct rule *rule, const struct term *term, struct load_address *place)
{
	*place = (struct load_address){ term->base, term->offset };
	if (term->base == REGISTER_CFA)
		*place = (struct load_address){ rule->cfa.base,
						(int64_t)rule->cfa.offset + term->offset };
	return term->kind == TERM_LOAD &&
	       (term->base != REGISTER_CFA || rule->cfa.kind == TERM_SUM);
}

bool return_address_slot(const struct unwind_target *target, const struct position *position,
			 uint64_t *slot)
{
	const struct rule *rule = position->site.rule;
	struct load_address place;

	if (rule->kind < RULE_TABLE || !place_of(rule, &rule->return_address, &place) ||
	    !frame_knows(&position->frame, place.base))
		return false;
	*slot = target_word(target, position->frame.values[place.base] + (uint64_t)place.offset);
	return true;
}

static const struct term *saved_frame_pointer(const struct rule *rule)
{
	return rule->frame_pointer_term ? &rule->terms[rule->frame_pointer_term - 1] : NULL;
}

/* Whether the frame pointer and the return address are saved as far apart as in a record. */
static bool saves_record(const struct rule *rule, const struct kernel_record *record)
{
	const struct term *saved = saved_frame_pointer(rule);
	struct load_address previous, address;

	return saved && place_of(rule, saved, &previous) &&
	       place_of(rule, &rule->return_address, &address) && previous.base == address.base &&
	       address.offset - previous.offset == record->return_address - record->previous;
}

static bool proves_record(const struct unwind_target *target, const struct rule *rule,
			  const struct kernel_record *record)
{
	struct load_address address;

	if (rule->kind != RULE_TABLE || !saves_record(rule, record))
		return false;
	return place_of(rule, &rule->return_address, &address) &&
	       address.base == target->frame_pointer && address.offset == record->return_address;
}

/* Go's tables leave the frame pointer out, so there the instructions decide. */
static bool code_saves_record(const struct stack_walk *walk, const struct kernel_record *record,
			      const struct position *position)
{
	const struct rule *rule = position->site.rule;

	if (rule->kind == RULE_TABLE)
		rule = second_opinion(walk, position);
	if (!rule || !saves_record(rule, record))
		return false;
	module_want_code(position->site.mapping->module);
	return true;
}

bool has_own_record(const struct stack_walk *walk, const struct kernel_record *record,
		    const struct position *position)
{
	const struct rule *rule = position->site.rule;
	const struct term *saved;

	if (rule->kind < RULE_TABLE)
		return position->frame.after_call;
	if (rule->is_signal_frame)
		return false;
	if (proves_record(walk->process.target, rule, record))
		return true;
	if (!position->frame.after_call)
		return false;
	saved = saved_frame_pointer(rule);
	if (rule->kind != RULE_TABLE || !saved)
		return code_saves_record(walk, record, position);
	/* A function that aligns its stack finds its record by an expression. */
	return saved->kind == TERM_LOAD_EXPRESSION ||
	       (record->floats && saves_record(rule, record));
}

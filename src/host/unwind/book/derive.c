#include "host/unwind/book/derive.h"

#include "host/unwind/code/correction.h"
#include "host/unwind/code/inspect.h"
#include "host/unwind/code/stub.h"
#include "host/unwind/stack/thread_roots.h"
#include "host/unwind/tables/table_rule.h"

/* The tables of these functions, if they have any, do not say that the stack ends there. */
enum rule_kind rule_kind_by_name(const struct module_place *place)
{
	const struct symbol *function =
		module_symbol_at(place->module->module, place_instruction(place));
	enum function_role role =
		function ? function_role_of(function->name, place->after_call) : ROLE_ORDINARY;

	if (role == ROLE_THREAD_ROOT)
		return RULE_OUTERMOST;
	if (role == ROLE_USUAL_ROOT)
		return RULE_NO_CALLER;
	return role == ROLE_STACK_SWITCH ? RULE_DEAD_END : RULE_UNKNOWN;
}

void derive_signal_rule(const struct unwind_target *target, int64_t context, struct rule *rule)
{
	size_t slot = max_size(target->context_slot, target->word_size);

	if (target->big_endian)
		context += (int64_t)(slot - target->word_size);
	rule_start(rule, RULE_KNOWN);
	rule->is_signal_frame = true;
	for (size_t i = 0; i < target->context_count; i++) {
		unsigned number = target->context[i];
		struct term saved = term_of(TERM_LOAD, target->sp, context + (int64_t)(i * slot));

		if (number == target->pc)
			rule->return_address = saved;
		else if (number == target->sp)
			rule->cfa = saved;
		else if (number != NO_REGISTER)
			rule_add(rule, number, saved);
	}
	rule->return_address.number = target->pc;
}

/* The caller goes on at an address that no call precedes, as if a signal had come there. */
static bool case_return_rule(struct explorer *explorer, const struct module_place *place,
			     struct rule *rule)
{
	if (!code_rule_infer(explorer, place, 0, rule))
		return false;
	rule->is_signal_frame = true;
	return true;
}

static bool landmark_rule(struct explorer *explorer, const struct module_place *place,
			  struct rule *rule)
{
	unsigned offset;
	const struct landmark *landmark = landmark_at(place, &offset);

	if (!landmark)
		return false;
	if (landmark->kind == LANDMARK_CASE_RETURN)
		return offset && offset < landmark->size && case_return_rule(explorer, place, rule);
	if (landmark->kind == LANDMARK_SIGNAL_RETURN)
		derive_signal_rule(place->module->target,
				   landmark->context - (offset ? landmark->popped : 0), rule);
	else if (place->after_call)
		rule_start(rule, RULE_OUTERMOST);
	else
		return false;
	return true;
}

static bool starts_table_entry(const struct module_place *place, struct rule *rule)
{
	uint64_t address = without_isa_bit(place->module, place->address);
	struct table_entry entry;
	struct exidx_copy copy;

	return module_tables_find(place->module, address, &copy, &entry) &&
	       entry.start == address && table_rule(place->module, &entry, address, rule);
}

/*
 * What a return address means that no call precedes: RULE_OUTERMOST where it leads to code that
 * ends a coroutine, RULE_UNKNOWN where that code goes back to a caller, and else RULE_STRAY.
 */
static enum rule_kind judge_planted(struct explorer *explorer, const struct module_place *place,
				    bool starts_entry)
{
	uint64_t address = without_isa_bit(place->module, place->address);
	const struct symbol *function = module_symbol_at(place->module->module, address);
	bool is_start = starts_entry || (function && function->address == address);
	enum sequel sequel;

	if (!place->module->has_code)
		return module_is_c_library(place->module->module) ? RULE_OUTERMOST : RULE_STRAY;
	if (starts_entry && takes_preserved_register(explorer, place))
		return RULE_OUTERMOST;
	if (is_in_data(place) || code_is_function(explorer, place->module, place->address))
		return RULE_STRAY;
	/* Without sections, this may be any constant that lies beside the code. */
	if (!is_start && !elf_image_section_at(place->module->image, 1) &&
	    place->module->target->link != NO_REGISTER &&
	    !takes_preserved_register(explorer, place))
		return RULE_STRAY;
	sequel = code_sequel(explorer, place->module, place->address);
	if (sequel == SEQUEL_RESUMES)
		return RULE_UNKNOWN;
	/* Such code may be the tail of the function that plants it, like Boost's make_fcontext().
	 */
	return is_start || (sequel == SEQUEL_LEAVES &&
			    (!function || strstr(function->name, "context")))
		       ? RULE_OUTERMOST
		       : RULE_STRAY;
}

/* makecontext() and coroutine libraries plant a return address at the bottom of a stack. */
static bool planted_rule(struct explorer *explorer, const struct module_place *place,
			 bool has_entry, struct rule *rule)
{
	enum rule_kind kind = RULE_OUTERMOST;
	struct instruction call;
	bool starts_entry;

	if (!place->after_call || call_ends_at(place->module, place->address, &call))
		return false;
	starts_entry = starts_table_entry(place, rule);
	if (!place->module->has_code && (has_entry || !starts_entry))
		return false;
	if (starts_entry && rule->is_signal_frame)
		return true;
	if (!(starts_entry && rule->kind == RULE_NO_CALLER) &&
	    rule_kind_by_name(place) != RULE_OUTERMOST)
		kind = judge_planted(explorer, place, starts_entry);
	rule_start(rule, kind);
	rule->not_called = true;
	return kind != RULE_UNKNOWN;
}

/*
 * Gives the rule for hand-written code, and for code that a table entry covers only because it lies
 * beside a function.
 */
static bool special_rule(struct explorer *explorer, const struct module_place *place,
			 const struct table_entry *entry, struct rule *rule)
{
	uint64_t address = without_isa_bit(place->module, place->address);
	bool is_doubtful = !entry || entry->format == TABLE_EXIDX || entry->end == address;
	bool is_eh_frame = entry && entry->format == TABLE_EH_FRAME;

	if ((is_doubtful || !is_eh_frame || entry->is_signal_frame ||
	     place->module->module->kind == MODULE_VDSO) &&
	    landmark_rule(explorer, place, rule))
		return true;
	if (is_doubtful && !(entry && entry->is_signal_frame) &&
	    planted_rule(explorer, place, entry, rule))
		return true;
	rule_start(rule, is_eh_frame ? RULE_UNKNOWN : rule_kind_by_name(place));
	if ((!entry || entry->start == without_isa_bit(place->module, place->module->entry)) &&
	    is_in_entry_code(explorer, place))
		rule->kind = RULE_OUTERMOST;
	return rule->kind != RULE_UNKNOWN;
}

static void choose_rule(struct explorer *explorer, const struct module_place *place,
			struct rule *rule)
{
	struct module_tables *module = place->module;
	struct table_entry entry;
	struct exidx_copy copy;
	bool has_entry = module_tables_find(module, place_instruction(place), &copy, &entry);

	if (stub_rule(explorer, place, rule) ||
	    special_rule(explorer, place, has_entry ? &entry : NULL, rule))
		return;
	if (has_entry && table_rule(module, &entry, place_instruction(place), rule))
		correct_table_rule(explorer, place, &entry, rule);
	else if (!module->has_code || !code_rule_infer(explorer, place, 0, rule))
		rule_start(rule, module->image ? RULE_UNKNOWN : RULE_MISSING);
	/* The C library's own tables are believed, and so is one whose code exits the thread. */
	if (rule->kind == RULE_NO_CALLER && module_is_c_library(module->module))
		rule->kind = RULE_OUTERMOST;
	else if (rule->kind == RULE_NO_CALLER)
		landmark_rule(explorer, place, rule);
}

void derive_rule(struct explorer *explorer, const struct module_place *place, struct rule *rule)
{
	struct instruction call;

	choose_rule(explorer, place, rule);
	rule->not_called |= rule->is_signal_frame;
	rule->follows_no_call = place->after_call && !rule->not_called && place->module->has_code &&
				!call_ends_at(place->module, place->address, &call) &&
				rule_kind_by_name(place) != RULE_OUTERMOST;
	rule_finish(rule, place->module->target);
}

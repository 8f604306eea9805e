#include "host/unwind/walk/roots.h"

#include "format/sieve.h"
#include "host/unwind/code/inspect.h"
#include "host/unwind/stack/thread_roots.h"
#include "host/unwind/walk/guess.h"

#define LEAST_AUXILIARY_KEYS 16
#define MOST_AUXILIARY_KEYS 64
#define NEAR_TOP 256
#define LOWEST_CODE 4096

/*
 * The frames that fill the rest of a dump may be another coroutine's. Those of the same stack start
 * within so many bytes.
 */
#define NEXT_FRAME 1024
#define LEAST_STEPS 2

/* What the kernel starts a program on: argc, that many pointers to strings above, and a zero. */
static bool holds_arguments(const struct dump *dump, uint64_t sp)
{
	uint64_t count, word = 1;

	if (!dump_read(dump, sp, &count) || !count || count > dump->bytes.size)
		return false;
	for (uint64_t i = 1; i <= count + 1; i++)
		if (!dump_read(dump, sp + i * dump->word_size, &word) ||
		    (i <= count && word - sp > LARGEST_FRAME))
			return false;
	return word == 0;
}

/*
 * The same behind the sieve, which erases the count and most pointers. What shows is the pattern:
 * two lists that each end with a zero, and the auxiliary vector, whose keys are erased.
 */
static bool holds_erased_arguments(const struct dump *dump, uint64_t sp)
{
	unsigned lists = 0, keys = 0;
	uint64_t at = sp, word;

	if (!dump_read(dump, sp, &word) || word != SIEVE_ERASED)
		return false;
	for (; lists < 2; lists += !word) {
		if (!dump_read(dump, at += dump->word_size, &word) ||
		    (word > SIEVE_ERASED && !sieve_points_up(word, at, dump->word_size)))
			return false;
	}
	for (at += dump->word_size; dump_read(dump, at, &word) && word == SIEVE_ERASED; keys++)
		at += 2 * (uint64_t)dump->word_size;
	return !word && keys >= LEAST_AUXILIARY_KEYS && keys <= MOST_AUXILIARY_KEYS;
}

bool roots_is_process_start(const struct dump *dump, uint64_t sp)
{
	return holds_arguments(dump, sp) || holds_erased_arguments(dump, sp);
}

bool roots_is_near_top(const struct dump *dump, uint64_t sp)
{
	return dump->start + dump->bytes.size - sp <= NEAR_TOP;
}

bool roots_never_returns(const struct stack_walk *walk, const struct position *position)
{
	struct module_place place;

	return position_place(walk, position, &place) && place.module->has_code &&
	       (code_is_past_the_end(walk->book->explorer, &place) ||
		!explorer_may_return(walk->book->explorer, place.module, place.address));
}

bool roots_is_out_of_sight(const struct stack_walk *walk, const struct position *position)
{
	const struct dump *dump = &walk->dump;

	return !dump->is_short && position->frame.values[walk->process.target->sp] + NEXT_FRAME >
					  dump->start + dump->bytes.size;
}

/* Whether rules lead from this frame through others to the end of the dump. */
static bool fills_dump(const struct stack_walk *walk, const struct position *first)
{
	struct position positions[2] = { *first };

	for (size_t steps = 0; steps < UNWIND_MAX_DEPTH; steps++) {
		const struct position *from = &positions[steps % 2];
		struct position *to = &positions[1 - steps % 2];
		enum stack_end end = from->site.rule->kind >= RULE_TABLE
					     ? step_by_rule(walk, from->site.rule, from, to)
					     : STACK_NO_UNWIND_INFO;

		if (end != STEPPED || !is_return_address(to))
			return is_cut(end) && steps >= LEAST_STEPS;
	}
	return true;
}

static bool find_frames_above(const struct stack_walk *walk, const struct position *position)
{
	unsigned sp = walk->process.target->sp;
	uint64_t start = position->frame.values[sp], word;
	const struct rule *unused;
	struct position caller;

	for (uint64_t slot = start; dump_read(&walk->dump, slot, &word);) {
		slot += walk->dump.word_size;
		if (word < LOWEST_CODE || !guess_return_to(walk, position, word, slot, &caller) ||
		    caller.site.rule->not_called || !is_return_address(&caller))
			continue;
		if (caller.site.rule->kind == RULE_OUTERMOST ||
		    (slot - start <= NEXT_FRAME &&
		     (judge_caller(walk, position, &caller, &unused) == FIT_PROVEN ||
		      fills_dump(walk, &caller))))
			return true;
	}
	return false;
}

bool roots_has_frames_above(const struct stack_walk *walk, const struct position *position)
{
	uint64_t sp = position->frame.values[walk->process.target->sp];
	uint64_t key = hash_u64(hash_u64(walk->process.version) ^ sp) ^ position->frame.pc;
	uint64_t end = walk->dump.start + walk->dump.bytes.size;
	struct searched_stack *searched = &walk->calls->searched[key % SEARCHED_STACKS];

	/* Every sample of a coroutine comes here, and the search is long where it finds nothing. */
	if (searched->key == key && searched->end >= end)
		return false;
	if (find_frames_above(walk, position))
		return true;
	*searched = (struct searched_stack){ key, end };
	return false;
}

static struct position position_of(const struct stack_walk *walk, const struct unwound_frame *frame)
{
	struct position position;
	struct module_place place;

	position.frame.pc = frame->address;
	position.frame.known = 0;
	position.frame.after_call = position.frame.is_compact = false;
	position.site.mapping = frame->mapping;
	/* A frame does not keep the ISA bit of its return address. */
	if (walk->process.target->isa_bit && position_place(walk, &position, &place))
		position.frame.pc |=
			is_compact_code(place.module, without_isa_bit(place.module, place.address));
	step_arrive(walk, frame->after_call, &position);
	return position;
}

/* The C library calls a thread's function through a pointer. */
static bool calls_by_pointer(const struct module_place *place)
{
	struct instruction call;

	if (!place->module->has_code)
		return true;
	if (!place->after_call)
		return instruction_at(place->module, place->address).flow != FLOW_CALL;
	return call_ends_at(place->module, place->address, &call) &&
	       call.flow == FLOW_INDIRECT_CALL;
}

bool roots_is_start_up(const struct stack_walk *walk, const struct unwound_frame *frame)
{
	struct position position = position_of(walk, frame);
	const struct symbol *function;
	struct module_place place;

	if (!position_place(walk, &position, &place))
		return false;
	function = module_symbol_at(place.module->module, place_instruction(&place));
	switch (function ? function_role_of(function->name, true) : ROLE_ORDINARY) {
	case ROLE_THREAD_ROOT:
	case ROLE_PROCESS_START:
		return true;
	case ROLE_MAIN:
		return module_is_program(place.module->module);
	case ROLE_USUAL_ROOT:
	case ROLE_THREAD_START:
		return module_is_c_library(place.module->module) ||
		       (module_is_static_program(place.module->module) && calls_by_pointer(&place));
	default:
		return false;
	}
}

bool roots_end_chain(const struct stack_walk *walk, const struct unwound_frame *frames,
		     size_t count)
{
	const struct unwound_frame *last = &frames[count - 1];
	struct position position;

	if (roots_is_start_up(walk, last) || (count > 1 && roots_is_start_up(walk, last - 1)))
		return true;
	position = position_of(walk, last);
	if (position.site.rule->kind == RULE_NO_CALLER)
		return roots_never_returns(walk, &position);
	return position.site.rule->kind == RULE_OUTERMOST &&
	       !(position.site.rule->not_called && last->guessed);
}

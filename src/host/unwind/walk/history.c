#include "host/unwind/walk/history.h"

void history_free(struct stack_history *history)
{
	free(history->frames);
	free(history->footprints);
}

static void note_step(struct footprint *footprint, const struct stack_walk *walk,
		      const struct rule *rule, const struct frame_state *caller)
{
	uint64_t cfa = caller->values[REGISTER_CFA];

	footprint->return_slot = cfa + (uint64_t)rule->return_address.offset;
	footprint->repeatable =
		dump_read(&walk->dump, footprint->return_slot, &footprint->return_word);
	footprint->needs_frame_pointer = rule->cfa.base != walk->process.target->sp;
	if (!rule->frame_pointer_term)
		return;
	footprint->frame_pointer_slot =
		cfa + (uint64_t)rule->terms[rule->frame_pointer_term - 1].offset;
	footprint->repeatable &= dump_read(&walk->dump, footprint->frame_pointer_slot,
					   &footprint->frame_pointer_word);
}

void trail_add(struct trail *trail, const struct stack_walk *walk, const struct position *from,
	       const struct position *to)
{
	const struct unwind_target *target = walk->process.target;
	const struct rule *rule = from->site.rule;
	const struct frame_state *frame = &from->frame;
	struct footprint *footprint = &trail->footprints[trail->count];

	trail->frames[trail->count++] = (struct unwound_frame){
		.address = frame->pc,
		.mapping = from->site.mapping,
		.after_call = frame->after_call && !rule->not_called,
		.guessed = frame->guessed,
	};
	*footprint = (struct footprint){
		.sp = frame->values[target->sp],
		.frame_pointer = frame->values[target->frame_pointer],
	};
	if (!to)
		footprint->repeatable = rule->kind == RULE_OUTERMOST && !frame->guessed;
	else if (rule->kind == RULE_TABLE && rule->is_simple && frame->after_call &&
		 !to->frame.guessed)
		note_step(footprint, walk, rule, &to->frame);
}

bool trail_add_guess(struct trail *trail, const struct unwound_frame *frame, uint64_t sp)
{
	if (trail->count == UNWIND_MAX_DEPTH)
		return false;
	trail->footprints[trail->count] = (struct footprint){ .sp = sp };
	trail->frames[trail->count] = *frame;
	trail->frames[trail->count++].guessed = true;
	return true;
}

static bool dump_holds(const struct dump *dump, uint64_t address, uint64_t expected)
{
	uint64_t word = 0;

	return dump_read(dump, address, &word) && word == expected;
}

static bool step_repeats(const struct footprint *step, const struct dump *dump)
{
	const struct footprint *outer = step + 1;

	return step->repeatable && dump_holds(dump, step->return_slot, step->return_word) &&
	       (!step->frame_pointer_slot || !outer->needs_frame_pointer ||
		dump_holds(dump, step->frame_pointer_slot, step->frame_pointer_word));
}

void history_begin(struct stack_history *history, const struct stack_walk *walk)
{
	size_t at = history->capacity;

	if (history->first < at && history->process.version == walk->process.version &&
	    history->process.target == walk->process.target &&
	    history->footprints[at - 1].repeatable) {
		at--;
		while (at > history->first &&
		       step_repeats(&history->footprints[at - 1], &walk->dump))
			at--;
	}
	history->next_match = at;
}

size_t history_match(struct stack_history *history, const struct stack_walk *walk,
		     const struct position *position)
{
	const struct unwind_target *target = walk->process.target;
	const struct frame_state *frame = &position->frame;
	const struct footprint *footprint;
	size_t at = history->next_match;

	while (at < history->capacity && history->footprints[at].sp < frame->values[target->sp])
		at++;
	history->next_match = at;
	if (at == history->capacity || !frame->after_call || frame->guessed)
		return 0;
	footprint = &history->footprints[at];
	if (footprint->sp != frame->values[target->sp] ||
	    history->frames[at].address != frame->pc || !history->frames[at].after_call)
		return 0;
	if (footprint->needs_frame_pointer &&
	    (!frame_knows(frame, target->frame_pointer) ||
	     footprint->frame_pointer != frame->values[target->frame_pointer]))
		return 0;
	return history->capacity - at;
}

static void *grown_at_front(void *items, size_t old_count, size_t count, size_t item_size)
{
	uint8_t *grown = heap_resize(items, count, item_size);

	memmove(grown + (count - old_count) * item_size, grown, old_count * item_size);
	return grown;
}

static void make_room(struct stack_history *history, size_t count)
{
	size_t old = history->capacity;

	if (count <= old)
		return;
	history->capacity = 2 * count;
	history->first += history->capacity - old;
	history->frames =
		grown_at_front(history->frames, old, history->capacity, sizeof(*history->frames));
	history->footprints = grown_at_front(history->footprints, old, history->capacity,
					     sizeof(*history->footprints));
}

void history_commit(struct stack_history *history, const struct stack_walk *walk,
		    const struct trail *trail, size_t reused, struct unwound_stack *stack)
{
	size_t first;

	stack->count = trail->count + reused;
	make_room(history, stack->count);
	first = history->capacity - stack->count;
	for (size_t i = trail->count; i-- > 0;) {
		struct footprint *footprint = &history->footprints[first + i];

		history->frames[first + i] = trail->frames[i];
		*footprint = trail->footprints[i];
		if (i + 1 == stack->count)
			continue;
		footprint->repeatable &= footprint[1].repeatable;
		footprint->needs_frame_pointer |=
			!footprint->frame_pointer_slot && footprint[1].needs_frame_pointer;
	}
	history->first = first;
	history->process = walk->process;
	stack->frames = stack->count ? history->frames + first : NULL;
}

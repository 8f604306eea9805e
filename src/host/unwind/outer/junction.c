#include "host/unwind/outer/junction.h"

#include "host/unwind/walk/calls.h"
#include "host/unwind/walk/roots.h"

/* How far from either end of a frame its return address is looked for, where no table says. */
#define WORDS_TO_SEARCH 32

static bool holds_return_address(const struct stack_walk *walk, uint64_t address,
				 const struct unwound_frame *caller, struct return_slot *slot)
{
	slot->address = address;
	return dump_read(&walk->dump, address, &slot->word) &&
	       (slot->word & walk->code_address_mask) == caller->address;
}

/* Finds the word that led from a frame to the next. There is none if a register did. */
static bool find_slot(const struct stack_walk *walk, const struct trail *trail, size_t index,
		      struct return_slot *slot)
{
	const struct footprint *step = &trail->footprints[index];
	const struct unwound_frame *caller = &trail->frames[index + 1];
	uint64_t word = walk->dump.word_size, size = step[1].sp - step->sp;

	*slot = (struct return_slot){ step->return_slot, step->return_word };
	if (step->repeatable)
		return true;
	for (uint64_t offset = 0; offset < min_u64(size, WORDS_TO_SEARCH * word); offset += word) {
		if (holds_return_address(walk, step[1].sp - word - offset, caller, slot) ||
		    holds_return_address(walk, step->sp + offset, caller, slot))
			return true;
	}
	return false;
}

void junction_set(struct junction *junction, const struct stack_walk *walk,
		  const struct trail *trail, const struct position *last)
{
	junction->walk = *walk;
	junction->last = *last;
	junction->slot_count = 0;
	junction->key = path_hash_add(walk->process.version, trail->footprints[trail->count - 1].sp,
				      last->frame.pc);
	for (size_t i = trail->count - 1; i-- > 0 && junction->slot_count < JUNCTION_SLOTS;) {
		struct return_slot *slot = &junction->slots[junction->slot_count];

		if (!find_slot(walk, trail, i, slot))
			continue;
		junction->key = path_hash_add(junction->key, slot->address, slot->word);
		junction->slot_count++;
	}
}

static bool holds_slots(const struct dump *dump, const struct return_slot *slots, size_t count)
{
	uint64_t word;

	for (size_t i = 0; i < count; i++) {
		if (!dump_read(dump, slots[i].address, &word) || word != slots[i].word)
			return false;
	}
	return true;
}

/*
 * Frames stay in memory after they have returned, until new ones overwrite them. Where old ones
 * meet new ones, a table fails, or a call does not lead to its callee.
 */
static bool is_sound(const struct stack_walk *walk, const struct position *from,
		     const struct position *to)
{
	const struct rule *unused;

	if (to->frame.guessed && from->site.rule->kind == RULE_TABLE)
		return false;
	return !to->frame.after_call || judge_caller(walk, from, to, &unused) != FIT_WRONG_CALL;
}

/* A zero ends a stack in a dump. In a reading, it may be data that has replaced a return address.
 */
static bool is_root(const struct stack_walk *walk, const struct position *from,
		    const struct position *to)
{
	return from->site.rule->kind < RULE_TABLE || to->frame.pc ||
	       is_named_outermost(walk, from) ||
	       roots_is_near_top(&walk->dump, to->frame.values[REGISTER_CFA]);
}

static void walk_path(struct junction *junction, const struct stack_reading *reading)
{
	struct stack_walk walk = junction->walk;
	struct trail *path = &junction->path;
	struct position positions[2] = { junction->last };
	enum stack_end end = STEPPED;

	walk.dump = reading->dump;
	junction->path_hash = junction->path_slot_count = path->count = 0;
	while (end == STEPPED && path->count < UNWIND_MAX_DEPTH) {
		struct position *from = &positions[path->count % 2];
		struct position *to = &positions[1 - path->count % 2];

		from->frame.guessed = false;
		end = step_to_caller(&walk, from, to);
		if (end == STEPPED ? !is_sound(&walk, from, to)
				   : end != STACK_COMPLETE || !is_root(&walk, from, to))
			return;
		trail_add(path, &walk, from, end == STEPPED ? to : NULL);
	}
	junction->path_end = end == STEPPED ? STACK_DEPTH_LIMIT : end;
	junction->path_key = junction->key;
	for (size_t i = path->count; i-- > 0;) {
		junction->path_hash = path_hash_add(junction->path_hash, path->footprints[i].sp,
						    path->frames[i].address);
		if (i + 1 < path->count)
			junction->path_slot_count += find_slot(
				&walk, path, i, &junction->path_slots[junction->path_slot_count]);
	}
}

/* Makes the junction's path that of the reading, which most often it is already. */
static void load_path(struct junction *junction, const struct stack_reading *reading)
{
	if (!junction->path_hash || junction->path_key != junction->key ||
	    !holds_slots(&reading->dump, junction->path_slots, junction->path_slot_count))
		walk_path(junction, reading);
}

/* A reading may start too far out for all but the outermost slot. */
static bool holds_junction(const struct dump *dump, const struct junction *junction)
{
	size_t count = junction->slot_count;

	while (count > 1 && junction->slots[count - 1].address < dump->start)
		count--;
	return dump->word_size == junction->walk.dump.word_size &&
	       holds_slots(dump, junction->slots, count);
}

uint64_t junction_path_in(struct junction *junction, struct stack_reading *reading)
{
	if (reading->junction == junction->key)
		return reading->path;
	reading->dump.big_endian = junction->walk.dump.big_endian; /* its records do not say */
	if (!holds_junction(&reading->dump, junction))
		return 0;
	load_path(junction, reading);
	reading->junction = junction->key;
	return reading->path = junction->path_hash;
}

enum stack_end junction_extend(struct junction *junction, const struct stack_reading *reading,
			       struct trail *trail)
{
	const struct trail *path = &junction->path;

	load_path(junction, reading);
	for (size_t i = 1; i < path->count; i++) {
		if (!trail_add_guess(trail, &path->frames[i], path->footprints[i].sp))
			return STACK_DEPTH_LIMIT;
	}
	return junction->path_end;
}

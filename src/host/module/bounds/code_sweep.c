#include "host/module/bounds/code_sweep.h"

#define FURTHEST_CASE (64 * KIB)

struct sweeper {
	struct code_sweep *sweep;
	struct instruction_reader *reader;
	size_t at;
	bool is_between; /* no instruction of `next` has been read but padding */
	bool has_start;	 /* a mark has given `next` its start */
	struct code_piece next;
	bool may_have_table; /* of a computed jump, at the next end */
};

static struct code_piece *last_piece(const struct code_sweep *sweep)
{
	return &sweep->pieces.items[sweep->pieces.count - 1];
}

static struct bytes code_from(const struct code_sweep *sweep, size_t at)
{
	return (struct bytes){ sweep->code.data + at, sweep->code.size - at };
}

static unsigned long offset_of(const struct code_sweep *sweep, unsigned long address)
{
	return address - (unsigned long)sweep->address;
}

static void refer(struct code_sweep *sweep, uint64_t target, enum reference_kind kind)
{
	if (target < sweep->code.size)
		*VECTOR_ADD(&sweep->references) =
			(struct code_reference){ (uint32_t)sweep->pieces.count - 1,
						 (uint32_t)target, kind };
}

static void end_piece(struct sweeper *sweeper)
{
	sweeper->is_between = true;
	sweeper->has_start = false;
	sweeper->next = (struct code_piece){ .lead = sweeper->at };
}

/* A table ends before the first of the cases that follow it, if it has no count. */
static void read_cases(struct sweeper *sweeper, const struct case_table *table)
{
	struct code_sweep *sweep = sweeper->sweep;
	size_t at = offset_of(sweep, (unsigned long)table->address), end = sweep->code.size;

	for (size_t i = 0; at + table->entry_size <= end && (!table->count || i < table->count);
	     i++, at += table->entry_size) {
		size_t target = offset_of(
			sweep, (unsigned long)case_table_target(table, &sweep->source, i));

		if ((target <= at && target >= sweeper->at) || sweep->marks[at])
			break;
		if (target > at)
			end = min_size(end, target);
		refer(sweep, target, REFERENCE_BRANCH);
	}
	sweeper->at = max_size(sweeper->at, align_up(at, 2));
}

/* Other tables in the code have the addresses of the cases, or their distances with an ISA bit. */
static void read_words(struct sweeper *sweeper)
{
	struct code_sweep *sweep = sweeper->sweep;
	size_t table = align_up(sweeper->at, 4);

	for (size_t at = table; at + 4 <= sweep->code.size; at += 4) {
		uint32_t word, target;

		memcpy(&word, sweep->code.data + at, sizeof(word));
		target = word - (uint32_t)sweep->address;
		if ((word & 1) && (uint32_t)(word + FURTHEST_CASE) < 2 * FURTHEST_CASE &&
		    (uint32_t)(target - table + FURTHEST_CASE) >= 2 * FURTHEST_CASE)
			target = (uint32_t)table + word;
		if ((uint32_t)(target - table + FURTHEST_CASE) >= 2 * FURTHEST_CASE || !word ||
		    (sweep->marks[at] & ~MARK_DATA))
			break;
		refer(sweep, target & ~1U, REFERENCE_BRANCH);
		sweeper->at = at + 4;
	}
}

static void note_data(struct code_sweep *sweep, const struct code_step *step)
{
	unsigned long at = offset_of(sweep, step->data);

	if (!step->data_size)
		refer(sweep, at, REFERENCE_POINTER);
	for (unsigned i = 0; i < step->data_size && at + i < sweep->code.size; i++)
		sweep->marks[at + i] |= MARK_DATA;
}

static enum piece_deed deed_of(const struct read_instruction *instruction)
{
	static const uint8_t by_effect[] = { [EFFECT_OPENS] = DEED_OPENS,
					     [EFFECT_ENTERS] = DEED_ENTERS,
					     [EFFECT_CLOSES] = DEED_CLOSES };
	const struct code_step *step = &instruction->step;

	if (by_effect[instruction->effect] || step->conditional)
		return by_effect[instruction->effect];
	if (step->flow == CODE_CALL)
		return DEED_CALLS;
	return step->flow == CODE_RETURN || step->flow == CODE_JUMP ? DEED_LEAVES : DEED_NONE;
}

static void follow_call(struct sweeper *sweeper, const struct code_step *step)
{
	unsigned long target = offset_of(sweeper->sweep, step->target);

	/* Without a link register, code learns its address by a call of the next instruction. */
	if (target == sweeper->at && sweeper->reader->target->link == NO_REGISTER)
		return;
	if (step->target)
		refer(sweeper->sweep, target,
		      sweeper->reader->is_compact && call_may_be_jump(sweeper->reader->target,
								      step->address, step->target)
			      ? REFERENCE_FAR_CALL
			      : REFERENCE_CALL);
	if (step->conditional)
		return;
	end_piece(sweeper);
	sweeper->next.follows_call = true;
	sweeper->next.callee = (uint32_t)step->target;
}

static void follow(struct sweeper *sweeper, const struct read_instruction *instruction)
{
	const struct code_step *step = &instruction->step;
	struct code_sweep *sweep = sweeper->sweep;
	struct code_piece *piece = last_piece(sweep);
	enum piece_deed deed = deed_of(instruction);

	if (!piece->deed || (piece->deed == DEED_OPENS && deed == DEED_ENTERS))
		piece->deed = deed;
	piece->opens_frame |= deed == DEED_OPENS || deed == DEED_ENTERS;
	piece->closes_frame |= deed == DEED_CLOSES;
	if (step->data)
		note_data(sweep, step);
	if (step->flow == CODE_PLAIN)
		return;
	if (step->flow == CODE_CALL && !instruction->cases.entry_size) {
		follow_call(sweeper, step);
		return;
	}
	if (step->flow == CODE_CALL)
		refer(sweep, offset_of(sweep, step->target), REFERENCE_CALL);
	if (step->flow == CODE_JUMP)
		refer(sweep, offset_of(sweep, step->target),
		      step->conditional	    ? REFERENCE_BRANCH
		      : piece->closes_frame ? REFERENCE_TAIL_CALL
					    : REFERENCE_JUMP);
	if (instruction->cases.entry_size) {
		read_cases(sweeper, &instruction->cases);
	} else if (step->flow == CODE_SWITCH || step->flow == CODE_INDIRECT) {
		piece->switches = step->flow == CODE_SWITCH || step->table;
		piece->jumps_anywhere = !piece->switches;
		sweeper->may_have_table = sweeper->reader->target->has_inline_tables;
	}
	if (step->conditional) {
		piece->closes_frame = false;
		return;
	}
	if (sweeper->may_have_table)
		read_words(sweeper);
	sweeper->may_have_table = false;
	end_piece(sweeper);
}

/* Returns false if what is here is no instruction. */
static bool heed_marks(struct sweeper *sweeper, uint8_t marks)
{
	bool is_data = (marks & MARK_DATA) && !(marks & (MARK_START | MARK_END));

	if ((marks & (MARK_START | MARK_END | MARK_DATA)) && !sweeper->is_between)
		end_piece(sweeper);
	if (marks & (MARK_START | MARK_END | MARK_DATA))
		sweeper->next.follows_call = false;
	sweeper->next.is_marked |= marks & (MARK_START | MARK_END);
	if ((marks & MARK_START) || ((marks & MARK_LABEL) && !sweeper->has_start)) {
		sweeper->next.start = (uint32_t)sweeper->at;
		sweeper->has_start = true;
	}
	return !is_data;
}

/* Where the next instruction starts: a known start puts a reader that is out of step right. */
static size_t step_over(const struct code_sweep *sweep, size_t at, size_t length)
{
	size_t end = min_size(at + length, sweep->code.size);

	while (++at < end && !(sweep->marks[at] & (MARK_START | MARK_END)))
		;
	return at;
}

static void add_to_shape(struct sweeper *sweeper, size_t at, const struct code_step *step)
{
	struct code_sweep *sweep = sweeper->sweep;
	bool is_local = offset_of(sweep, step->target) < sweep->code.size;

	sweep->shape =
		hash_u64(sweep->shape + 1) ^
		instruction_reader_shape(sweeper->reader, code_from(sweep, at), step, is_local);
}

static struct bytes code_in_stretch(const struct code_source *source, uint64_t address)
{
	const struct code_sweep *sweep = CONTAINER_OF(source, struct code_sweep, source);
	size_t size = sweep->before + sweep->code.size + sweep->after;
	uint64_t at = address - sweep->address + sweep->before;

	return at < size
		       ? (struct bytes){ sweep->code.data - sweep->before + at, size - (size_t)at }
		       : (struct bytes){ 0 };
}

static void read_stretch(struct code_sweep *sweep, struct instruction_reader *reader)
{
	struct sweeper sweeper = { .sweep = sweep, .reader = reader, .is_between = true };
	struct read_instruction instruction;

	while (sweeper.at < sweep->code.size) {
		size_t at = sweeper.at;

		if (sweep->marks[at] && !heed_marks(&sweeper, sweep->marks[at])) {
			sweeper.at = step_over(sweep, at, reader->target->code_alignment);
			continue;
		}
		if (sweep->known_set)
			reader->is_compact = sweep->known_set == KIND_COMPACT_SET;
		else if (sweeper.is_between && !sweeper.next.follows_call)
			instruction_reader_restart(reader, code_from(sweep, at),
						   sweep->address + at);
		instruction_reader_next(reader, code_from(sweep, at), sweep->address + at,
					&instruction);
		if (instruction.is_entry)
			heed_marks(&sweeper, MARK_START);
		sweeper.at = step_over(sweep, at, instruction.step.length);
		if (sweep->kinds)
			memset(sweep->kinds + at, KIND_MAIN_SET + reader->is_compact,
			       sweeper.at - at);
		if (sweeper.is_between) {
			if (instruction.effect == EFFECT_PADDING)
				continue;
			sweeper.is_between = false;
			sweeper.next.first = (uint32_t)at;
			sweeper.next.start = sweeper.has_start ? sweeper.next.start : (uint32_t)at;
			*VECTOR_ADD(&sweep->pieces) = sweeper.next;
		}
		if (sweep->wants_shape && instruction.effect != EFFECT_PADDING)
			add_to_shape(&sweeper, at, &instruction.step);
		if (sweep->marks[at] & MARK_TABLED)
			sweeper.at = step_over(sweep, at, sweep->code.size);
		else
			follow(&sweeper, &instruction);
	}
}

bool code_sweep_run(struct code_sweep *sweep, const struct arch *arch)
{
	struct instruction_reader reader;

	if (!instruction_reader_start(&reader, arch, &sweep->source))
		return false;
	sweep->source = (struct code_source){ code_in_stretch, arch->big_endian };
	read_stretch(sweep, &reader);
	return true;
}

void code_sweep_free(struct code_sweep *sweep)
{
	free(sweep->marks);
	free(sweep->pieces.items);
	free(sweep->references.items);
}

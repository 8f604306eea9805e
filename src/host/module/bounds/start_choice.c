/*
 * A piece that is called starts a function. A piece that a jump within a function leads into, out
 * of or over does not. Any other is out of reach of the code before it, unless that has a switch,
 * and so starts a function too.
 */
#include "host/module/bounds/start_choice.h"

#include "base/map.h"
#include "base/sort.h"

#define FUNCTION_ALIGNMENT 16
#define FAR (8 * KIB) /* even a conditional jump that goes further may be a tail call */

struct verdict {
	uint32_t group;	    /* how many pieces up to this one are marked or called */
	uint32_t prologues; /* how many up to this one start with a prologue */
	int32_t spans;	    /* how many more jumps pass its start than the last one's */
	bool is_called;
	bool is_referred_to; /* from another function */
};

struct chooser {
	struct code_sweep *sweep;
	struct verdict *verdicts; /* by piece */
	struct map final_callees; /* functions that do not return */
	/* Of the function that the last piece is in. */
	bool has_frame;
	bool has_switch;
	bool switches_in_frame;
};

static size_t piece_at(const struct code_sweep *sweep, uint64_t offset)
{
	const struct code_piece *pieces = sweep->pieces.items;

	return max_size(count_up_to(pieces, sweep->pieces.count, sizeof(*pieces), offset), 1) - 1;
}

static bool opens_frame_first(const struct code_piece *piece)
{
	return piece->deed == DEED_OPENS || piece->deed == DEED_ENTERS;
}

/* Such a call is a jump if no prologue lies between it and its target, or at its target. */
static void settle_far_calls(struct chooser *chooser)
{
	struct code_sweep *sweep = chooser->sweep;
	struct verdict *verdicts = chooser->verdicts;
	uint32_t prologues = 0;

	for (size_t i = 0; i < sweep->pieces.count; i++)
		verdicts[i].prologues = prologues += sweep->pieces.items[i].deed == DEED_ENTERS;
	for (size_t i = 0; i < sweep->references.count; i++) {
		struct code_reference *call = &sweep->references.items[i];

		if (call->kind != REFERENCE_FAR_CALL)
			continue;

		size_t to = piece_at(sweep, call->target);
		const struct code_piece *piece = &sweep->pieces.items[to];
		bool is_jump = verdicts[to].prologues == verdicts[call->piece].prologues &&
			       (call->target > piece->first || !opens_frame_first(piece));

		call->kind = is_jump ? REFERENCE_JUMP : REFERENCE_CALL;
	}
}

/* A call into the middle of a piece was data, read as an instruction. */
static void weigh_calls(struct chooser *chooser)
{
	struct code_sweep *sweep = chooser->sweep;
	uint32_t group = 0;

	for (size_t i = 0; i < sweep->references.count; i++) {
		const struct code_reference *call = &sweep->references.items[i];

		if (call->kind != REFERENCE_CALL)
			continue;

		size_t index = piece_at(sweep, call->target);
		struct code_piece *piece = &sweep->pieces.items[index];

		if (call->target > piece->first)
			continue;
		piece->start = call->target;
		chooser->verdicts[index].is_called = true;
	}
	for (size_t i = 0; i < sweep->pieces.count; i++) {
		const struct code_piece *piece = &sweep->pieces.items[i];
		bool starts = piece->is_marked || chooser->verdicts[i].is_called;

		group += starts;
		chooser->verdicts[i].group = group;
		if (piece->callee && (starts || !piece->follows_call))
			map_slot(&chooser->final_callees, piece->callee, 0)->number = 1;
	}
}

static void weigh_jumps(struct chooser *chooser)
{
	const struct code_sweep *sweep = chooser->sweep;
	struct verdict *verdicts = chooser->verdicts;

	for (size_t i = 0; i < sweep->references.count; i++) {
		const struct code_reference *jump = &sweep->references.items[i];

		if (jump->kind == REFERENCE_CALL)
			continue;

		size_t from = jump->piece, to = piece_at(sweep, jump->target);
		const struct code_piece *target = &sweep->pieces.items[to];
		bool is_at_start = jump->target <= target->first;
		bool is_far = (uint32_t)(jump->target - sweep->pieces.items[from].first + FAR) >
				      2 * FAR &&
			      (sweep->address + jump->target) % FUNCTION_ALIGNMENT == 0;
		bool may_be_tail_call = jump->kind == REFERENCE_TAIL_CALL || is_far ||
					(jump->kind == REFERENCE_JUMP && opens_frame_first(target));

		/* A switch may take the address of its first case. */
		if (jump->kind == REFERENCE_POINTER && to == from + 1)
			continue;
		if (jump->kind == REFERENCE_POINTER || verdicts[from].group != verdicts[to].group ||
		    (is_at_start && may_be_tail_call)) {
			verdicts[to].is_referred_to |= is_at_start;
			continue;
		}
		verdicts[min_size(from, to) + 1].spans++;
		verdicts[max_size(from, to) + 1].spans--;
	}
}

/* For a piece that no jump is known to reach. */
static bool starts_function(const struct chooser *chooser, const struct code_piece *piece,
			    const struct verdict *verdict)
{
	bool is_aligned = piece->first > piece->lead &&
			  (chooser->sweep->address + piece->first) % FUNCTION_ALIGNMENT == 0;

	/* Only x86's call that gets the program counter comes before a prologue. */
	if (piece->follows_call && !chooser->has_frame && opens_frame_first(piece) &&
	    piece->first == piece->lead)
		return false;
	if (piece->follows_call && !map_get(&chooser->final_callees, piece->callee, 0).number)
		return piece->deed == DEED_ENTERS ||
		       (piece->deed == DEED_OPENS && (is_aligned || verdict->is_referred_to));
	if (piece->deed == DEED_CLOSES)
		return false;
	if (!chooser->has_switch || piece->deed == DEED_ENTERS)
		return true;
	/* A case cannot leave without closing the frame. */
	if (chooser->switches_in_frame)
		return piece->deed == DEED_OPENS || piece->deed == DEED_LEAVES;
	return piece->deed == DEED_OPENS || verdict->is_referred_to;
}

static void enter_piece(struct chooser *chooser, const struct code_piece *piece, bool starts)
{
	if (starts)
		chooser->has_frame = chooser->has_switch = false;
	chooser->has_frame |= piece->opens_frame;
	if (piece->switches ||
	    (piece->jumps_anywhere && chooser->has_frame && !piece->closes_frame)) {
		chooser->has_switch = true;
		chooser->switches_in_frame = chooser->has_frame;
	}
}

void start_choice_make(struct code_sweep *sweep, uint64_t from, uint64_t to,
		       struct found_starts *starts)
{
	struct chooser chooser = {
		.sweep = sweep,
		.verdicts = heap_zeroed(sweep->pieces.count + 1, sizeof(struct verdict)),
	};
	int32_t spans = 0;

	settle_far_calls(&chooser);
	weigh_calls(&chooser);
	weigh_jumps(&chooser);
	for (size_t i = 0; i < sweep->pieces.count; i++) {
		const struct code_piece *piece = &sweep->pieces.items[i];
		const struct verdict *verdict = &chooser.verdicts[i];
		uint64_t address = sweep->address + piece->start;
		bool is_known = piece->is_marked || verdict->is_called;

		spans += verdict->spans;

		bool is_start = is_known || (!spans && starts_function(&chooser, piece, verdict));

		enter_piece(&chooser, piece, is_start);
		if (is_start && address >= from && address < to)
			*VECTOR_ADD(&starts->list) =
				(struct found_start){ address,
						      is_known || opens_frame_first(piece) };
	}
	map_free(&chooser.final_callees);
	free(chooser.verdicts);
}

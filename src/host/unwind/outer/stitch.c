#include "host/unwind/outer/stitch.h"

#include "host/unwind/outer/junction.h"

/* A thread's memory starts afresh when it holds this many. */
#define MAX_SEEN_FRAMES 65536

/*
 * A thread may come to the same place by a path that no sample sees. So each sighting of a chain
 * justifies only a few stitches, which bounds the harm.
 */
#define CREDIT_OF_SIGHTING 4
#define MOST_CREDIT 32

void stitcher_free(struct stitcher *stitcher)
{
	free(stitcher->frames.items);
	free(stitcher->last_stack.items);
	map_free(&stitcher->latest);
	*stitcher = (struct stitcher){ 0 };
}

static struct seen_frame *seen(const struct stitcher *stitcher, uint64_t number)
{
	return number ? &stitcher->frames.items[number - 1] : NULL;
}

static bool agrees(const struct seen_frame *old, const struct unwound_frame *frame, uint64_t sp)
{
	return old && old->sp == sp && old->frame.address == frame->address &&
	       old->frame.mapping == frame->mapping;
}

struct seen_frame *stitcher_find(const struct stitcher *stitcher, const struct trail *trail)
{
	const struct unwound_frame *frame = &trail->frames[trail->count - 1];
	uint64_t sp = trail->footprints[trail->count - 1].sp;
	struct seen_frame *old =
		seen(stitcher, map_get(&stitcher->latest, sp, frame->address).number);

	return agrees(old, frame, sp) && old->caller ? old : NULL;
}

bool stitcher_trusts(const struct stitcher *stitcher, const struct seen_frame *old)
{
	if (old->has_rival || !old->credit)
		return false;
	for (; old; old = seen(stitcher, old->caller)) {
		uint64_t latest = map_get(&stitcher->latest, old->sp, old->frame.address).number;

		if (seen(stitcher, latest)->path != old->path)
			return false;
	}
	return true;
}

enum stack_end stitcher_extend(const struct stitcher *stitcher, struct seen_frame *old,
			       struct trail *trail)
{
	old->credit -= old->credit > 0;
	while (old->caller) {
		old = seen(stitcher, old->caller);
		if (!trail_add_guess(trail, &old->frame, old->sp))
			return STACK_DEPTH_LIMIT;
	}
	return old->end;
}

static uint32_t number_of(struct stitcher *stitcher, const struct unwound_frame *frame, uint64_t sp,
			  uint32_t caller, enum stack_end end)
{
	union map_value *latest = map_slot(&stitcher->latest, sp, frame->address);
	const struct seen_frame *old = seen(stitcher, latest->number);
	uint64_t path =
		path_hash_add(caller ? seen(stitcher, caller)->path : 0, sp, frame->address);
	bool is_same_place = agrees(old, frame, sp);

	if (!is_same_place || old->caller != caller || old->end != end) {
		struct seen_frame fresh = { .frame = *frame,
					    .sp = sp,
					    .path = path,
					    .caller = caller,
					    .end = end,
					    .has_rival = is_same_place &&
							 (old->has_rival || old->path != path) };

		*VECTOR_ADD(&stitcher->frames) = fresh;
		latest->number = stitcher->frames.count;
	}
	return (uint32_t)latest->number;
}

static void credit(struct seen_frame *frame, uint64_t time, uint32_t amount)
{
	frame->time = max_u64(frame->time, time);
	frame->credit = (uint32_t)min_u64(frame->credit + amount, MOST_CREDIT);
}

void stitcher_learn(struct stitcher *stitcher, const struct stack_history *history,
		    enum stack_end end, uint64_t time, const struct seen_frame *source)
{
	size_t count = history->capacity - history->first, known;
	struct seen_frame origin = source ? *source : (struct seen_frame){ 0 };
	uint32_t number = 0;

	if (stitcher->frames.count > MAX_SEEN_FRAMES)
		stitcher_free(stitcher);
	known = stitcher->last_stack.count;
	VECTOR_RESERVE(&stitcher->last_stack, count);
	for (size_t depth = 0; depth < count; depth++) {
		size_t index = history->capacity - 1 - depth;
		uint32_t *last = &stitcher->last_stack.items[depth];
		uint64_t sp = history->footprints[index].sp;

		if (depth >= known || seen(stitcher, *last)->end != end ||
		    !agrees(seen(stitcher, *last), &history->frames[index], sp)) {
			*last = number_of(stitcher, &history->frames[index], sp, number, end);
			known = 0;
		}
		number = *last;
		if (!source)
			credit(seen(stitcher, number), time, CREDIT_OF_SIGHTING);
		else if (sp < origin.sp)
			credit(seen(stitcher, number), origin.time, 1);
	}
	stitcher->last_stack.count = count;
}

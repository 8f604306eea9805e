#include "host/unwind/outer/completion.h"

/* How many readings on each side of a sample are asked. */
#define NEIGHBOURS 32

/* Of two witnesses that disagree, one may count alone if the other is this many times as far off.
 */
#define MUCH_NEARER 16

/* Where a junction is known to have several paths, a witness that stands alone must be this near.
 */
#define NEAR (5 * MILLISECOND)

/*
 * A path that only one reading shows proves that there are visits short enough to fall between two
 * readings. This many samples must then pass without such a sign, at junctions in the same code, in
 * any thread. If one reading in a hundred showed another path, they would seldom do so.
 */
#define SUSPICION 640
#define CONTEXT_FRAMES 16 /* that make the code the same */

/* With no more readings than this, as in a short life, any change of path is such a sign. */
#define FEW_READINGS 12

/* So is a path that lasts for less than this. Shorter visits at a steady beat can look so. */
#define SHORT_VISIT (12 * MILLISECOND)

/* A moment at which the thread was at the sample's junction. */
struct witness {
	uint64_t path;		       /* 0 if there is no such moment */
	uint64_t distance;	       /* in time */
	struct stack_reading *reading; /* or NULL for an earlier stack */
};

struct evidence {
	struct witness before; /* the nearest on each side */
	struct witness after;
	const struct stack_reading *next; /* the first after the sample, whatever it shows */
	/* The readings that show a path, in the order of time from `first` up to `end`. */
	const struct stack_reading *showing[2 * NEIGHBOURS];
	size_t first;
	size_t end;
	size_t asked; /* readings, also those that lack the junction */
};

void completer_free(struct completer *completer)
{
	readings_free(&completer->readings);
	map_free(&completer->suspicions);
}

static void ask_readings(struct completer *completer, const struct sample *sample,
			 struct evidence *evidence)
{
	struct stack_reading *earlier, *later;

	*evidence = (struct evidence){ .first = NEIGHBOURS, .end = NEIGHBOURS };
	readings_around(&completer->readings, sample->tid, sample->time, &earlier, &later);
	evidence->next = later;
	for (size_t i = 0; later && i < NEIGHBOURS; i++, later = later->later) {
		uint64_t path = junction_path_in(&completer->junction, later);

		evidence->asked++;
		if (path)
			evidence->showing[evidence->end++] = later;
		if (path && !evidence->after.path)
			evidence->after =
				(struct witness){ path, later->time - sample->time, later };
	}
	for (size_t i = 0; earlier && i < NEIGHBOURS; i++, earlier = earlier->earlier) {
		uint64_t path = junction_path_in(&completer->junction, earlier);

		evidence->asked++;
		if (path)
			evidence->showing[--evidence->first] = earlier;
		if (path && !evidence->before.path)
			evidence->before =
				(struct witness){ path, sample->time - earlier->time, earlier };
	}
}

static bool shows_short_visit(const struct evidence *evidence)
{
	const struct stack_reading *const *showing = evidence->showing;
	size_t arrival = 0; /* of the path at hand, unless that is the first */

	for (size_t i = evidence->first + 1; i < evidence->end; i++) {
		if (showing[i]->path == showing[i - 1]->path)
			continue;
		if (evidence->asked <= FEW_READINGS ||
		    (arrival && (i == arrival + 1 ||
				 showing[i]->time - showing[arrival - 1]->time < SHORT_VISIT)))
			return true;
		arrival = i;
	}
	return false;
}

/* A hash of the code at the trail's outer end, which is the same in every process. */
static uint64_t context_of(const struct trail *trail)
{
	size_t first = trail->count - min_u64(trail->count, CONTEXT_FRAMES);
	uint64_t hash = 0;

	for (size_t i = first; i < trail->count; i++) {
		const struct unwound_frame *frame = &trail->frames[i];

		if (frame->mapping && frame->after_call)
			hash = path_hash_add(hash, (uintptr_t)frame->mapping->module,
					     frame->address - frame->mapping->start);
	}
	return hash;
}

static bool is_suspect(struct completer *completer, const struct trail *trail,
		       const struct evidence *evidence)
{
	uint64_t context = context_of(trail);
	uint64_t left = map_get(&completer->suspicions, context, 0).number;

	if (shows_short_visit(evidence))
		left = SUSPICION;
	else if (!left)
		return false;
	else if (evidence->after.path)
		left--;
	if (left)
		map_slot(&completer->suspicions, context, 0)->number = left;
	else
		map_remove(&completer->suspicions, context, 0);
	return true;
}

static const struct witness *nearest(const struct evidence *evidence)
{
	const struct witness *before = &evidence->before, *after = &evidence->after;

	if (!after->path)
		return before;
	return before->path && before->path != after->path && before->distance < after->distance
		       ? before
		       : after;
}

/* Whether the thread was seen away from the junction between the sample and a witness. */
static bool is_of_other_visit(const struct evidence *evidence, const struct witness *witness,
			      const struct cut_stack *cut, const struct seen_frame *old)
{
	if (witness == &evidence->after)
		return witness->reading != evidence->next;
	return cut->last_shallow > cut->sample->time - witness->distance &&
	       (!old || cut->last_shallow > old->time);
}

/* `old` is the junction's frame in an earlier stack, or NULL. */
static bool is_borne_out(const struct evidence *evidence, const struct witness *chosen,
			 const struct cut_stack *cut, const struct seen_frame *old)
{
	const struct witness *other =
		chosen == &evidence->after ? &evidence->before : &evidence->after;

	if (!chosen->reading && !stitcher_trusts(cut->stitcher, old))
		return false;
	if (other->path && other->path != chosen->path)
		return chosen->distance < other->distance / MUCH_NEARER &&
		       is_of_other_visit(evidence, other, cut, old);
	return other->reading || !old || !old->has_rival || chosen->distance < NEAR;
}

void completer_extend(struct completer *completer, struct cut_stack *cut)
{
	struct seen_frame *old = stitcher_find(cut->stitcher, cut->trail);
	const struct witness *chosen;
	struct evidence evidence;
	bool suspect;

	junction_set(&completer->junction, cut->walk, cut->trail, cut->last);
	ask_readings(completer, cut->sample, &evidence);
	if (old && !evidence.before.path)
		evidence.before =
			(struct witness){ old->path, cut->sample->time - old->time, NULL };
	suspect = is_suspect(completer, cut->trail, &evidence);
	chosen = nearest(&evidence);

	/* The ptrace sampler may have read the rest while it held the thread. */
	bool is_sure = chosen == &evidence.after && !chosen->distance;

	if (!chosen->path || (!completer->despite_doubt && !is_sure &&
			      (suspect || !is_borne_out(&evidence, chosen, cut, old))))
		return;
	if (chosen->reading) {
		cut->end = junction_extend(&completer->junction, chosen->reading, cut->trail);
	} else if (old) {
		cut->stitched_to = old;
		cut->end = stitcher_extend(cut->stitcher, old, cut->trail);
	}
}

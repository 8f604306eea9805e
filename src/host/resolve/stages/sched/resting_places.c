#include "host/resolve/stages/sched/resting_places.h"

struct stack resting_place_of_sleep(struct resting_places *places, uint64_t kind, bool *is_guess)
{
	size_t at = 0;

	while (at < places->count && places->known[at].kind != kind)
		at++;
	*is_guess = !places->fresh.count;
	if (*is_guess)
		return at < places->count ? places->known[at].stack : places->fresh;
	/* Kept stacks that are equal share their frames. */
	if (at < places->count && places->known[at].stack.frames != places->fresh.frames)
		places->known[at].stack = (struct stack){ 0 };
	if (at == places->count && at < RESTING_KINDS) {
		places->known[at].kind = kind;
		places->known[places->count++].stack = places->fresh;
	}
	return places->fresh;
}

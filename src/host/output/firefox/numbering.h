#ifndef HOST_OUTPUT_FIREFOX_NUMBERING_H
#define HOST_OUTPUT_FIREFOX_NUMBERING_H

#include "base/heap.h"
#include "base/map.h"

/* Gives numbers from 0 to things in the order in which they are met. All zeros is an empty one. */
struct numbering {
	struct map numbers;
	VECTOR(const void *) things;
};

static inline uint32_t numbering_of(struct numbering *numbering, const void *thing)
{
	union map_value *slot = map_slot(&numbering->numbers, (uintptr_t)thing, 0);

	if (!slot->number) {
		*VECTOR_ADD(&numbering->things) = thing;
		slot->number = numbering->things.count;
	}
	return (uint32_t)slot->number - 1;
}

static inline void numbering_free(struct numbering *numbering)
{
	map_free(&numbering->numbers);
	free(numbering->things.items);
}

#endif

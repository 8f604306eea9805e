#include "host/module/dwarf/range_index.h"

#include "base/radix_sort.h"
#include "base/sort.h"

#define OVERLAP_LIMIT 16

bool range_index_add(struct range_index *index, Dwarf_Die *die, uint64_t item, uint64_t lowest)
{
	size_t before = index->ranges.count;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		if (start >= lowest && start < end)
			*VECTOR_ADD(&index->ranges) = (struct indexed_range){ start, end, item };
	}
	return index->ranges.count > before;
}

void range_index_sort(struct range_index *index)
{
	radix_sort(index->ranges.items, index->ranges.count, sizeof(struct indexed_range));
}

const struct indexed_range *range_index_find(const struct range_index *index, uint64_t address)
{
	const struct indexed_range *items = index->ranges.items;
	size_t at = count_up_to(items, index->ranges.count, sizeof(*items), address);

	for (unsigned tries = 0; at && tries < OVERLAP_LIMIT; tries++) {
		if (address >= items[--at].end)
			continue;

		/*
		 * Every unit that had a copy of an inline function claims its addresses. The linker
		 * kept the first unit's copy.
		 */
		const struct indexed_range *first = &items[at];

		while (at-- && items[at].start == first->start)
			if (address < items[at].end && items[at].item < first->item)
				first = &items[at];
		return first;
	}
	return NULL;
}

const struct indexed_range *range_index_starting(const struct range_index *index, uint64_t start,
						 size_t *count)
{
	const struct indexed_range *items = index->ranges.items;
	size_t first =
		start ? count_up_to(items, index->ranges.count, sizeof(*items), start - 1) : 0;

	*count = count_up_to(items, index->ranges.count, sizeof(*items), start) - first;
	return *count ? &items[first] : NULL;
}

const struct indexed_range *range_index_find_last(const struct range_index *index, uint64_t address)
{
	for (size_t at = index->ranges.count; at--;) {
		const struct indexed_range *range = &index->ranges.items[at];

		if (address - range->start < range->end - range->start)
			return range;
	}
	return NULL;
}

#include "host/resolve/naming/name_table.h"

#include "base/radix_sort.h"
#include "base/sort.h"
#include "format/own_records.h"

/* New ranges are searched one by one until that has cost about as much as merging them in. */
#define UNSORTED_LIMIT 64

void name_table_add(struct name_table *table, struct named_range range)
{
	if (range.start < range.end)
		*VECTOR_ADD(&table->ranges) = range;
}

static void merge_new_ranges(struct name_table *table)
{
	struct named_range *items = table->ranges.items;
	size_t old = table->sorted, added = table->ranges.count - old;

	radix_sort(items + old, added, sizeof(*items));
	if (table->sorted) {
		struct named_range *tail = heap_copy(items + old, added * sizeof(*items));

		while (added) {
			size_t last = old + added - 1;

			if (old && items[old - 1].start > tail[added - 1].start)
				items[last] = items[--old];
			else
				items[last] = tail[--added];
		}
		free(tail);
	}
	for (size_t i = old; i < table->ranges.count; i++)
		items[i].reach = max_u64(items[i].end, i ? items[i - 1].reach : 0);
	table->sorted = table->ranges.count;
}

static bool holds(const struct named_range *range, uint64_t address, uint64_t since)
{
	return address >= range->start && address < range->end &&
	       (!range->time || range->time >= since);
}

static bool is_better(const struct named_range *a, const struct named_range *b, uint64_t time)
{
	if ((a->time <= time) != (b->time <= time))
		return a->time <= time;
	if (a->end - a->start == NAME_UNKNOWN_SIZE && a->start != b->start)
		return a->start > b->start;
	if (a->time == b->time)
		return a->serial > b->serial;
	return (a->time > b->time) == (a->time <= time);
}

const struct named_range *name_table_find(struct name_table *table, uint64_t address,
					  uint64_t since, uint64_t time)
{
	if (table->ranges.count - table->sorted > UNSORTED_LIMIT)
		merge_new_ranges(table);

	const struct named_range *items = table->ranges.items, *best = NULL;
	size_t at = count_up_to(items, table->sorted, sizeof(*items), address);

	while (at-- && items[at].reach > address) {
		if (holds(&items[at], address, since) &&
		    (!best || is_better(&items[at], best, time)))
			best = &items[at];
	}
	for (at = table->sorted; at < table->ranges.count; at++) {
		if (holds(&items[at], address, since) &&
		    (!best || is_better(&items[at], best, time)))
			best = &items[at];
	}
	return best;
}

void name_table_free(struct name_table *table)
{
	free(table->ranges.items);
	*table = (struct name_table){ 0 };
}

/*
 * The ranges lie in runs, each at least twice as long as the next. A run is sorted by each range's
 * pivot, its roundest address, and then by age. The ranges that hold an address have at most 64
 * pivots, so they lie in few stretches, which a tree of bounds over the run leads to.
 */
#include "host/resolve/naming/name_table.h"

#include "base/radix_sort.h"

#define LEAF_SIZE 16 /* so many ranges are searched one by one */

struct age {
	uint64_t time;
	uint32_t serial;
};

struct bounds {
	uint64_t start;
	uint64_t end;
	struct age oldest;
	struct age newest;
};

struct name_run {
	size_t first;
	size_t end;
	struct bounds *tree; /* node N has the halves 2N and 2N + 1 */
};

void name_table_add(struct name_table *table, struct named_range range)
{
	if (range.start < range.end)
		*VECTOR_ADD(&table->ranges) = range;
}

static struct age age_of(const struct named_range *range)
{
	return (struct age){ range->time, range->serial };
}

static bool is_older(struct age a, struct age b)
{
	return a.time != b.time ? a.time < b.time : a.serial < b.serial;
}

static uint64_t pivot_of(const struct named_range *range)
{
	uint64_t last = range->end - 1, differing = range->start ^ last;

	return differing ? last & -floor_power_of_two(differing) : last;
}

/* Sorts ranges that are in the order of their serials. */
static void sort_ranges(struct named_range *items, size_t count)
{
	struct {
		uint64_t key;
		uint64_t index;
	} *order = heap_resize(NULL, count, sizeof(*order));
	struct named_range *copy = heap_copy(items, count * sizeof(*items));

	for (size_t i = 0; i < count; i++) {
		order[i].key = items[i].time;
		order[i].index = i;
	}
	radix_sort(order, count, sizeof(*order));
	for (size_t i = 0; i < count; i++)
		order[i].key = pivot_of(&items[order[i].index]);
	radix_sort(order, count, sizeof(*order));
	for (size_t i = 0; i < count; i++)
		items[i] = copy[order[i].index];
	free(copy);
	free(order);
}

static bool sorts_before(const struct named_range *a, const struct named_range *b)
{
	uint64_t first = pivot_of(a), second = pivot_of(b);

	return first != second ? first < second : is_older(age_of(a), age_of(b));
}

static void merge_ranges(struct named_range *items, size_t old, size_t added)
{
	struct named_range *tail = heap_copy(items + old, added * sizeof(*items));

	while (added) {
		size_t last = old + added - 1;

		if (old && sorts_before(&tail[added - 1], &items[old - 1]))
			items[last] = items[--old];
		else
			items[last] = tail[--added];
	}
	free(tail);
}

static void widen(struct bounds *bounds, struct bounds other)
{
	bounds->start = min_u64(bounds->start, other.start);
	bounds->end = max_u64(bounds->end, other.end);
	if (is_older(other.oldest, bounds->oldest))
		bounds->oldest = other.oldest;
	if (is_older(bounds->newest, other.newest))
		bounds->newest = other.newest;
}

static struct bounds bounds_of(const struct named_range *range)
{
	return (struct bounds){ range->start, range->end, age_of(range), age_of(range) };
}

static struct bounds build_tree(struct bounds *tree, size_t node, const struct named_range *items,
				size_t count)
{
	struct bounds all = bounds_of(items);
	size_t half = count / 2;

	if (count > LEAF_SIZE) {
		widen(&all, build_tree(tree, 2 * node, items, half));
		widen(&all, build_tree(tree, 2 * node + 1, items + half, count - half));
	} else {
		for (size_t i = 1; i < count; i++)
			widen(&all, bounds_of(&items[i]));
	}
	return tree[node] = all;
}

static size_t sorted_count(const struct name_table *table)
{
	return table->runs.count ? table->runs.items[table->runs.count - 1].end : 0;
}

static void add_run(struct name_table *table)
{
	struct named_range *items = table->ranges.items;
	size_t first = sorted_count(table), end = table->ranges.count;

	sort_ranges(items + first, end - first);
	for (; table->runs.count; table->runs.count--) {
		const struct name_run *last = &table->runs.items[table->runs.count - 1];

		if (first - last->first >= 2 * (end - first))
			break;
		merge_ranges(items + last->first, first - last->first, end - first);
		first = last->first;
		free(last->tree);
	}

	struct bounds *tree = heap_resize(NULL, 4 * ((end - first) / LEAF_SIZE + 1), sizeof(*tree));

	build_tree(tree, 1, items + first, end - first);
	*VECTOR_ADD(&table->runs) = (struct name_run){ first, end, tree };
}

/* Seeks the newest range, or the oldest, whose age is between two others that close in on it. */
struct search {
	uint64_t address;
	struct age above;
	struct age below;
	bool wants_newest;
	struct named_range found;
};

static bool may_match(const struct search *search, struct bounds bounds)
{
	return search->address >= bounds.start && search->address < bounds.end &&
	       is_older(search->above, bounds.newest) && is_older(bounds.oldest, search->below);
}

static void search_ranges(struct search *search, const struct named_range *items, size_t count)
{
	for (const struct named_range *range = items; count--; range++) {
		if (!may_match(search, bounds_of(range)))
			continue;
		search->found = *range;
		*(search->wants_newest ? &search->above : &search->below) = age_of(range);
	}
}

static void search_tree(struct search *search, const struct bounds *tree, size_t node,
			const struct named_range *items, size_t count)
{
	size_t half = count / 2;

	if (!may_match(search, tree[node]))
		return;
	if (count <= LEAF_SIZE) {
		search_ranges(search, items, count);
		return;
	}
	if (!search->wants_newest)
		search_tree(search, tree, 2 * node, items, half);
	search_tree(search, tree, 2 * node + 1, items + half, count - half);
	if (search->wants_newest)
		search_tree(search, tree, 2 * node, items, half);
}

static struct named_range search_table(struct name_table *table, struct search search)
{
	if (!table->ranges.count)
		return search.found;
	if (table->ranges.count - sorted_count(table) > LEAF_SIZE)
		add_run(table);

	const struct named_range *items = table->ranges.items;
	size_t sorted = sorted_count(table);

	search_ranges(&search, items + sorted, table->ranges.count - sorted);
	for (size_t i = table->runs.count; i--;) {
		const struct name_run *run = &table->runs.items[i];

		search_tree(&search, run->tree, 1, items + run->first, run->end - run->first);
	}
	return search.found;
}

struct named_range name_table_before(struct name_table *table, uint64_t address,
				     const struct named_range *newer)
{
	return search_table(table, (struct search){ .address = address,
						    .below = age_of(newer),
						    .wants_newest = true });
}

struct named_range name_table_at(struct name_table *table, uint64_t address, uint64_t time)
{
	return name_table_before(table, address,
				 &(struct named_range){ .time = time, .serial = UINT32_MAX });
}

struct named_range name_table_after(struct name_table *table, uint64_t address, uint64_t time)
{
	const struct named_range next =
		search_table(table, (struct search){ .address = address,
						     .above = { time, UINT32_MAX },
						     .below = { UINT64_MAX, UINT32_MAX } });

	return next.serial ? name_table_at(table, address, next.time) : next;
}

void name_table_free(struct name_table *table)
{
	for (size_t i = 0; i < table->runs.count; i++)
		free(table->runs.items[i].tree);
	free(table->runs.items);
	free(table->ranges.items);
	*table = (struct name_table){ 0 };
}

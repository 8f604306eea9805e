#include "device/features/jit/needed_names.h"

#include "base/map.h"
#include "base/sort.h"

#define SLOT_SHIFT 56
#define ADDRESS_MASK (bit(SLOT_SHIFT) - 1)

/* How far a line looks for earlier ones that it overlaps. It keeps a search linear in the map. */
#define MOST_NEIGHBOURS 64

static uint64_t address_of(const struct needed_name *item)
{
	return item->key & ADDRESS_MASK;
}

/* The index of the first item at or above an address of a process. */
static size_t first_from(const struct needed_names *table, unsigned slot, uint64_t address)
{
	uint64_t key = (uint64_t)slot << SLOT_SHIFT | min_u64(address, ADDRESS_MASK);

	return key ? count_up_to(table->items, table->count, sizeof(*table->items), key - 1) : 0;
}

void needed_names_add(struct needed_names *table, unsigned slot, uint64_t address, uint64_t time,
		      uint64_t limit)
{
	const struct needed_name item = { .key = (uint64_t)slot << SLOT_SHIFT | address,
					  .time = time,
					  .limit = (uint32_t)min_u64(limit, UINT32_MAX),
					  .pending = true };
	size_t at = first_from(table, slot, address);

	if (table->count == NEEDED_NAMES || (at < table->count && table->items[at].key == item.key))
		return;
	array_insert(table->items, table->count++, sizeof(item), at, &item);
}

struct span_reading {
	struct needed_names *table;
	const struct name_search *search;
	enum span_use use;
	bool is_in_doubt;
	struct needed_name *first; /* the process's items */
	struct needed_name *end;
	const struct needed_name *chosen; /* the one whose line is being put */
	uint64_t chosen_time;		  /* or 0 for the line's own */
};

/* Code that has moved gets no name, since a reader may lack the newest one of its old place. */
static void put_name(const struct span_reading *reading, struct name_record *name)
{
	name->pid = reading->search->pid;
	if (name->kind == NAME_JIT_MOVE)
		name->text = "";
	turn_put_name(reading->search->turn, name);
}

static bool takes_line(const struct span_reading *reading, const struct needed_name *item,
		       uint64_t offset)
{
	switch (reading->use) {
	case SPAN_MISSED:
		return item->pending && offset >= item->limit;
	case SPAN_OLD:
		return item->pending && offset < item->limit;
	case SPAN_INHERITED:
	case SPAN_DOUBTFUL:
		return item->pending;
	default:
		return true;
	}
}

/*
 * A line also takes its range away from earlier lines that it overlaps. Those are cut, since they
 * may be put later than it, and would then hide it.
 */
static bool match_line(void *context, struct name_record *name, uint64_t offset)
{
	struct span_reading *reading = context;
	uint64_t start = name->key, end = start + min_u64(name->size, UINT32_MAX);
	struct needed_name *above =
		reading->table->items + first_from(reading->table, reading->search->slot, start);

	if (reading->use == SPAN_NEW_WHOLE)
		put_name(reading, name);
	for (struct needed_name *item = above;
	     item > reading->first && above - item < MOST_NEIGHBOURS;) {
		if (!(--item)->line)
			continue;
		if (address_of(item) + item->above <= start)
			break;
		item->above = (uint32_t)(start - address_of(item));
	}
	for (; above < reading->end && address_of(above) < end; above++) {
		if (!takes_line(reading, above, offset))
			continue;
		above->in_doubt = above->line && reading->use == SPAN_DOUBTFUL;
		reading->is_in_doubt |= above->in_doubt;
		above->line = (uint32_t)offset + 1;
		above->below = (uint32_t)(address_of(above) - start);
		above->above = (uint32_t)(end - address_of(above));
	}
	for (int i = 0; above < reading->end && i < MOST_NEIGHBOURS; i++, above++) {
		if (!above->line)
			continue;
		if (address_of(above) - above->below >= end)
			break;
		above->below = (uint32_t)(address_of(above) - end);
	}
	return offset < UINT32_MAX - 64 * KIB;
}

static bool put_chosen_line(void *context, struct name_record *name, uint64_t offset)
{
	const struct span_reading *reading = context;
	const struct needed_name *item = reading->chosen;

	(void)offset;
	if (reading->chosen_time)
		name->time = reading->chosen_time;
	name->key = address_of(item) - item->below;
	name->size = (uint64_t)item->below + item->above;
	put_name(reading, name);
	return false;
}

static bool share_name(const struct needed_name *a, const struct needed_name *b)
{
	return a->line == b->line && address_of(a) - a->below == address_of(b) - b->below;
}

void needed_names_forget_put(struct needed_names *table)
{
	memset(table->put, 0, sizeof(table->put));
}

/* Whether this part of the item's line was put before. From now on it counts as put. */
static bool was_put(const struct span_reading *reading, const struct needed_name *item)
{
	const uint64_t part[] = { reading->search->pid, item->line, address_of(item) - item->below,
				  address_of(item) + item->above };
	uint64_t hash = hash_bytes(part, sizeof(part));
	uint32_t *slot = &reading->table->put[hash % REMEMBERED_NAMES];
	uint32_t before = *slot;

	*slot = (uint32_t)(hash >> 32) | 1;
	return *slot == before;
}

/* Neighbours in one function get one name, at the time of the first sample of any. */
static void put_matches(struct span_reading *reading, const struct map_span *span)
{
	uint64_t earliest = UINT64_MAX;

	for (struct needed_name *item = reading->first; item < reading->end; item++) {
		struct map_span line = *span;

		if (!item->line || item->in_doubt)
			continue;
		earliest = min_u64(earliest, item->time);
		item->pending &= reading->use < SPAN_OLD && span->time > item->time;
		if (reading->use == SPAN_NEW_WHOLE ||
		    (item + 1 < reading->end && share_name(item, item + 1)))
			continue;
		line.from = item->line - 1;
		if (reading->use >= SPAN_OLD)
			reading->chosen_time = reading->use == SPAN_OLD ? earliest : span->time;
		reading->chosen = item;
		if (reading->use < SPAN_OLD || !was_put(reading, item))
			map_span_visit(&line, put_chosen_line, reading);
		earliest = UINT64_MAX;
	}
}

uint64_t needed_names_read(struct needed_names *table, const struct name_search *search,
			   const struct map_span *span, enum span_use use)
{
	struct span_reading reading = {
		.table = table,
		.search = search,
		.use = use,
		.first = table->items + first_from(table, search->slot, 0),
		.end = table->items + first_from(table, search->slot + 1, 0),
	};

	for (struct needed_name *item = reading.first; item < reading.end; item++)
		item->line = 0;

	uint64_t end = map_span_visit(span, match_line, &reading);

	put_matches(&reading, span);
	return reading.is_in_doubt ? 0 : end;
}

uint64_t needed_names_first_pending(const struct needed_names *table, unsigned slot, uint64_t from)
{
	size_t end = first_from(table, slot + 1, 0);
	uint64_t since = 0;

	for (size_t i = first_from(table, slot, 0); i < end; i++) {
		const struct needed_name *item = &table->items[i];

		if (item->pending && item->time >= from && (!since || item->time < since))
			since = max_u64(item->time, 1);
	}
	return since;
}

void needed_names_settle(struct needed_names *table, unsigned slot)
{
	size_t end = first_from(table, slot + 1, 0);

	for (size_t i = first_from(table, slot, 0); i < end; i++)
		table->items[i].pending = false;
}

void needed_names_drop(struct needed_names *table, int slot)
{
	size_t kept = 0;

	for (const struct needed_name *item = table->items; item < table->items + table->count;
	     item++) {
		if (item->pending || (slot >= 0 && item->key >> SLOT_SHIFT != (unsigned)slot))
			table->items[kept++] = *item;
	}
	table->count = kept;
}

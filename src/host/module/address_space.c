#include "host/module/address_space.h"

#include <elf.h>

#include "base/heap.h"
#include "base/sort.h"

/* A part of a mapping that later mappings have not replaced. */
struct extent {
	uint64_t start;
	uint64_t end;
	struct mapping *mapping;
};

struct address_space {
	VECTOR(struct extent) extents; /* sorted and disjoint */
	size_t last_found;
	uint64_t version;
	uint64_t *versions;
};

struct address_space *address_space_create(uint64_t *versions)
{
	struct address_space *space = HEAP_NEW(struct address_space);

	space->versions = versions;
	address_space_touch(space);
	return space;
}

struct address_space *address_space_copy(const struct address_space *space)
{
	struct address_space *copy = address_space_create(space->versions);
	size_t count = space->extents.count;

	copy->extents.items = heap_copy(space->extents.items, count * sizeof(struct extent));
	copy->extents.count = copy->extents.capacity = count;
	return copy;
}

void address_space_destroy(struct address_space *space)
{
	if (space)
		free(space->extents.items);
	free(space);
}

void address_space_touch(struct address_space *space)
{
	space->version = ++*space->versions;
}

uint64_t address_space_version(const struct address_space *space)
{
	return space->version;
}

void address_space_clear(struct address_space *space)
{
	space->extents.count = 0;
	address_space_touch(space);
}

static size_t count_starting_up_to(const struct address_space *space, uint64_t address)
{
	return count_up_to(space->extents.items, space->extents.count, sizeof(struct extent),
			   address);
}

static void splice(struct address_space *space, size_t first, size_t last,
		   const struct extent *pieces, size_t piece_count)
{
	size_t tail = space->extents.count - last;

	VECTOR_RESERVE(&space->extents, first + piece_count + tail);

	struct extent *at = space->extents.items + first;

	memmove(at + piece_count, space->extents.items + last, tail * sizeof(*at));
	memcpy(at, pieces, piece_count * sizeof(*at));
	space->extents.count = first + piece_count + tail;
	address_space_touch(space);
}

void address_space_replace(struct address_space *space, uint64_t start, uint64_t end,
			   struct mapping *mapping)
{
	if (start >= end)
		return;

	const struct extent *items = space->extents.items;
	size_t first = count_starting_up_to(space, start);
	size_t last = count_starting_up_to(space, end - 1);
	struct extent pieces[3];
	size_t count = 0;

	if (first && items[first - 1].end > start)
		first--;
	if (first < last && items[first].start < start)
		pieces[count++] =
			(struct extent){ items[first].start, start, items[first].mapping };
	if (mapping)
		pieces[count++] = (struct extent){ start, end, mapping };
	if (first < last && items[last - 1].end > end)
		pieces[count++] =
			(struct extent){ end, items[last - 1].end, items[last - 1].mapping };
	if (count || first < last)
		splice(space, first, last, pieces, count);
}

static bool holds(const struct address_space *space, size_t index, uint64_t address)
{
	return index < space->extents.count && address >= space->extents.items[index].start &&
	       address < space->extents.items[index].end;
}

struct mapping *address_space_find(struct address_space *space, uint64_t address)
{
	if (!holds(space, space->last_found, address)) {
		size_t index = count_starting_up_to(space, address) - 1;

		if (!holds(space, index, address))
			return NULL;
		space->last_found = index;
	}
	return space->extents.items[space->last_found].mapping;
}

struct mapping *address_space_at(const struct address_space *space, size_t index)
{
	return index < space->extents.count ? space->extents.items[index].mapping : NULL;
}

static bool module_holds(struct mapping *mapping, uint64_t address)
{
	const struct elf_segment *segment;
	uint64_t linked;

	if (!mapping || !mapping_link_address(mapping, address, &linked))
		return false;

	struct elf_image *image = module_layout_image(mapping->module);

	for (size_t i = 0; (segment = elf_image_segment_at(image, i)); i++) {
		if (segment->type == PT_LOAD && linked - segment->address < segment->memory_size)
			return true;
	}
	return false;
}

/* A module's segments lie together, so its code is the nearest before or after its data. */
struct mapping *address_space_find_data(struct address_space *space, uint64_t address)
{
	size_t after = count_starting_up_to(space, address);
	struct mapping *before = address_space_at(space, after - 1);

	if (module_holds(before, address))
		return before;

	struct mapping *next = address_space_at(space, after);

	return module_holds(next, address) ? next : NULL;
}

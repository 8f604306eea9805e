#include "host/module/address_space.h"

#include <elf.h>

#include "base/heap.h"

struct address_space {
	struct range_tree *mappings;
	struct tree_range last_found; /* with no value, it stands for nothing */
	uint64_t version;
	struct space_versions *versions;
};

static void take_new_version(struct address_space *space)
{
	space->version = ++space->versions->last;
}

struct address_space *address_space_create(struct space_versions *versions)
{
	struct address_space *space = HEAP_NEW(struct address_space);

	space->versions = versions;
	take_new_version(space);
	return space;
}

struct address_space *address_space_copy(const struct address_space *space)
{
	range_tree_copy(space->mappings);
	return heap_copy(space, sizeof(*space));
}

void address_space_destroy(struct address_space *space)
{
	if (space)
		range_tree_release(space->mappings);
	free(space);
}

void space_versions_renew(struct space_versions *versions)
{
	versions->last_stale = versions->last;
}

uint64_t address_space_version(struct address_space *space)
{
	if (space->version <= space->versions->last_stale)
		take_new_version(space);
	return space->version;
}

void address_space_clear(struct address_space *space)
{
	range_tree_release(space->mappings);
	space->mappings = NULL;
	space->last_found.value = NULL;
	take_new_version(space);
}

void address_space_replace(struct address_space *space, uint64_t start, uint64_t size,
			   struct mapping *mapping)
{
	struct tree_range old = range_tree_find(space->mappings, start);

	/* As when data is mapped where no code was: caches hold, and no node is copied. */
	if (!size || (old.value == mapping && size - 1 <= old.last - start))
		return;
	range_tree_set(&space->mappings, start, size, mapping);
	space->last_found.value = NULL;
	take_new_version(space);
}

struct mapping *address_space_find(struct address_space *space, uint64_t address)
{
	struct tree_range *range = &space->last_found;

	if (!range->value || address < range->first || address > range->last) {
		*range = range_tree_find(space->mappings, address);
		if (range->value)
			((struct mapping *)range->value)->lasts = true;
	}
	return range->value;
}

struct tree_range address_space_at_or_below(const struct address_space *space, uint64_t address)
{
	struct tree_range range = range_tree_find(space->mappings, address);

	return range.value || !range.first ? range
					   : range_tree_find(space->mappings, range.first - 1);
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
	struct mapping *before = address_space_at_or_below(space, address).value;

	if (module_holds(before, address))
		return before;

	uint64_t last = range_tree_find(space->mappings, address).last;
	struct mapping *next = range_tree_get(space->mappings, last + 1);

	return module_holds(next, address) ? next : NULL;
}

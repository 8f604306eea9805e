/* Changing a process's mappings. module.h has the functions that read them. */
#ifndef HOST_MODULE_ADDRESS_SPACE_H
#define HOST_MODULE_ADDRESS_SPACE_H

#include "base/range_tree.h"
#include "host/module/module.h"

/* Numbers the versions of several spaces, and outlives them. Start with zeros. */
struct space_versions {
	uint64_t last;
	uint64_t last_stale;
};

/* Gives every space a new version, because the module of some mapping has changed. */
void space_versions_renew(struct space_versions *versions);

struct address_space *address_space_create(struct space_versions *versions);

/* Takes constant time. The copy has the same version until either one changes. */
struct address_space *address_space_copy(const struct address_space *space);
void address_space_destroy(struct address_space *space);

/* Puts `mapping`, or nothing if that is NULL, in place of whatever lies in the range. */
void address_space_replace(struct address_space *space, uint64_t start, uint64_t size,
			   struct mapping *mapping);
void address_space_clear(struct address_space *space);

/* The nearest mapping, or the part that is left of it. Its value is NULL if there is none. */
struct tree_range address_space_at_or_below(const struct address_space *space, uint64_t address);

/* The mapping of the module whose segments, data included, hold `address`, or NULL. */
struct mapping *address_space_find_data(struct address_space *space, uint64_t address);

#endif

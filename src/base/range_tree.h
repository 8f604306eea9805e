/*
 * Gives each address a pointer, by ranges, on the heap. A tree is known by its root, and NULL is a
 * tree that gives NULL everywhere.
 *
 * Copies share their nodes. A copy takes constant time, and a change to either one takes time and
 * memory by the logarithm of the number of ranges.
 */
#ifndef BASE_RANGE_TREE_H
#define BASE_RANGE_TREE_H

#include "base/common.h"

/* A node: the address at which a value begins. The value holds up to the next node's address. */
struct range_tree {
	uint64_t start;
	void *value;
	struct range_tree *lower;
	struct range_tree *higher;
	uint32_t users;	   /* the nodes and the owners of trees that point to it */
	uint32_t priority; /* random, and no less than that of any node below it */
};

/* The longest run of addresses with one value. */
struct tree_range {
	uint64_t first;
	uint64_t last;
	void *value;
};

static inline struct tree_range range_tree_find(const struct range_tree *tree, uint64_t address)
{
	struct tree_range range = { 0, UINT64_MAX, NULL };

	while (tree) {
		if (tree->start <= address) {
			range.first = tree->start;
			range.value = tree->value;
			tree = tree->higher;
		} else {
			range.last = tree->start - 1;
			tree = tree->lower;
		}
	}
	return range;
}

/* The value alone. */
void *range_tree_get(const struct range_tree *tree, uint64_t address);

/* Gives `value` to `size` addresses from `start` on. Copies of the tree stay as they are. */
void range_tree_set(struct range_tree **tree, uint64_t start, uint64_t size, void *value);

/* The copy is released like any tree. */
struct range_tree *range_tree_copy(struct range_tree *tree);
void range_tree_release(struct range_tree *tree);

#endif

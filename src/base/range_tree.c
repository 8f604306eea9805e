/* A treap. A node with one user is changed in place, and any other is copied first. */
#include "base/range_tree.h"

#include "base/heap.h"

void *range_tree_get(const struct range_tree *tree, uint64_t address)
{
	return range_tree_find(tree, address).value;
}

struct range_tree *range_tree_copy(struct range_tree *tree)
{
	if (tree)
		tree->users++;
	return tree;
}

void range_tree_release(struct range_tree *tree)
{
	if (!tree || --tree->users)
		return;
	range_tree_release(tree->lower);
	range_tree_release(tree->higher);
	free(tree);
}

/* Exchanges the caller's use of a node for one that it may change. */
static struct range_tree *own(struct range_tree *node)
{
	if (node->users == 1)
		return node;
	node->users--;
	range_tree_copy(node->lower);
	range_tree_copy(node->higher);
	node = heap_copy(node, sizeof(*node));
	node->users = 1;
	return node;
}

/* Leaves the nodes below `address` in the tree, and returns a tree of the others. */
static struct range_tree *split(struct range_tree **tree, uint64_t address)
{
	if (!*tree)
		return NULL;

	struct range_tree *node = *tree = own(*tree);

	if (node->start < address)
		return split(&node->higher, address);
	*tree = node->lower;
	node->lower = split(tree, address);
	return node;
}

/* Adds `higher`, whose addresses all lie above the tree's. */
static void join(struct range_tree **tree, struct range_tree *higher)
{
	if (!higher)
		return;
	if (*tree && (*tree)->priority > higher->priority) {
		*tree = own(*tree);
		join(&(*tree)->higher, higher);
		return;
	}
	if (*tree) {
		higher = own(higher);
		join(tree, higher->lower);
		higher->lower = *tree;
	}
	*tree = higher;
}

/* Makes `value` hold from `start`, which lies above all of the tree's addresses. */
static void append(struct range_tree **tree, uint64_t start, void *value)
{
	if (range_tree_get(*tree, start) == value)
		return;

	struct range_tree *node = HEAP_NEW(struct range_tree);

	node->start = start;
	node->value = value;
	node->users = 1;
	/* A file chooses the addresses but not where the heap is, so it cannot make the tree deep.
	 */
	node->priority = (uint32_t)hash_u64(hash_u64(start) + (uintptr_t)node);
	join(tree, node);
}

void range_tree_set(struct range_tree **tree, uint64_t start, uint64_t size, void *value)
{
	uint64_t end = start + size;

	/* The last two addresses are left out, so that `end + 1` cannot wrap. */
	if (end < start || end == UINT64_MAX)
		end = UINT64_MAX - 1;
	if (start >= end)
		return;

	void *after = range_tree_get(*tree, end);
	struct range_tree *higher = split(tree, end + 1);

	range_tree_release(split(tree, start));
	append(tree, start, value);
	append(tree, end, after);
	join(tree, higher);
}

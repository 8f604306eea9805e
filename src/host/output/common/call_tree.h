/*
 * Interns paths of integer keys, such as stacks: equal paths get one node, and paths that begin
 * alike share the nodes of that beginning. Nodes are numbered densely, each after its parent, so
 * what belongs to a node can live in an array beside the tree.
 */
#ifndef HOST_OUTPUT_COMMON_CALL_TREE_H
#define HOST_OUTPUT_COMMON_CALL_TREE_H

#include "host/resolve/model/resolved.h"

#define CALL_TREE_ROOT 0 /* the empty path */

struct call_node {
	uint32_t parent;
	uint32_t key;
	uint32_t recent_child; /* the last one asked for, which spares most look-ups */
};

/* All zeros is an empty tree. `nodes` holds the root as soon as it holds anything. */
struct call_tree {
	VECTOR(struct call_node) nodes;
	struct map children;
};

/* The node for `parent`'s path followed by `key`. A new node is the last of `nodes`. */
uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t key);

/* Follows a stack from its outermost frame, keyed by function id, and gives the innermost node. */
uint32_t call_tree_add_functions(struct call_tree *tree, uint32_t parent,
				 const struct stack *stack);

void call_tree_free(struct call_tree *tree);

#endif

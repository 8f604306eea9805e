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
};

/* All zeros is an empty tree. `nodes` holds the root as soon as it holds anything. */
struct call_tree {
	VECTOR(struct call_node) nodes;
	/*
	 * A hash table of the nodes that do not directly follow their parents. A new path adds one
	 * at most, however long it is.
	 */
	uint32_t *forks;
	size_t fork_count;
	size_t fork_capacity; /* a power of two */
	struct recent_path *recent_paths;
};

/* The node for `parent`'s path followed by `key`. A new node is the last of `nodes`. */
uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t key);

/* Gives the child of `parent` that stands for a frame, and always the same one. */
typedef uint32_t call_tree_step(void *context, uint32_t parent, const struct frame *frame);

/*
 * Follows a stack from its outermost frame, and gives the innermost node. It takes no `step` for
 * the outer frames that it shares with the last stack of `thread`, which may be NULL. A tree is
 * used with one `step` only.
 */
uint32_t call_tree_add_stack(struct call_tree *tree, uint32_t parent, const struct thread *thread,
			     const struct stack *stack, call_tree_step *step, void *context);

/* The same, keyed by function id. */
uint32_t call_tree_add_functions(struct call_tree *tree, uint32_t parent,
				 const struct stack *stack);

void call_tree_free(struct call_tree *tree);

#endif

#include "host/output/common/call_tree.h"

#define RECENT_PATHS 64 /* threads share them by their ids */

struct path_step {
	const struct frame *frame;
	uint32_t node;
};

/* The way that a stack took from the node `start`. */
struct recent_path {
	uint32_t start;
	VECTOR(struct path_step) steps;
};

/* The place of a node in `forks`, or else the empty place for it. */
static uint32_t *find_fork(const struct call_tree *tree, struct call_node wanted)
{
	for (size_t at = (size_t)hash_u64((uint64_t)wanted.parent << 32 | wanted.key);; at++) {
		uint32_t *place = &tree->forks[at & (tree->fork_capacity - 1)];
		const struct call_node *node = &tree->nodes.items[*place];

		if (!*place || (node->parent == wanted.parent && node->key == wanted.key))
			return place;
	}
}

static void grow_forks(struct call_tree *tree)
{
	uint32_t *old = tree->forks;
	size_t old_capacity = tree->fork_capacity;

	tree->fork_capacity = max_size(2 * old_capacity, 16);
	tree->forks = heap_zeroed(tree->fork_capacity, sizeof(*tree->forks));
	for (size_t i = 0; i < old_capacity; i++) {
		if (old[i])
			*find_fork(tree, tree->nodes.items[old[i]]) = old[i];
	}
	free(old);
}

uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t key)
{
	const struct call_node wanted = { parent, key };
	uint32_t next = parent + 1;

	if (!tree->nodes.count)
		*VECTOR_ADD(&tree->nodes) = (struct call_node){ 0 };
	if (next == tree->nodes.count)
		*VECTOR_ADD(&tree->nodes) = wanted;
	if (tree->nodes.items[next].parent == parent && tree->nodes.items[next].key == key)
		return next;
	if (2 * tree->fork_count >= tree->fork_capacity)
		grow_forks(tree);

	uint32_t *fork = find_fork(tree, wanted);

	if (!*fork) {
		*fork = (uint32_t)tree->nodes.count;
		*VECTOR_ADD(&tree->nodes) = wanted;
		tree->fork_count++;
	}
	return *fork;
}

uint32_t call_tree_add_stack(struct call_tree *tree, uint32_t parent, const struct thread *thread,
			     const struct stack *stack, call_tree_step *step, void *context)
{
	if (!tree->recent_paths)
		tree->recent_paths = heap_zeroed(RECENT_PATHS, sizeof(*tree->recent_paths));

	struct recent_path *path = &tree->recent_paths[thread ? thread->id % RECENT_PATHS : 0];
	size_t known = path->start == parent ? min_size(path->steps.count, stack->count) : 0;
	size_t depth = 0, last = stack->count - 1;

	VECTOR_RESERVE(&path->steps, stack->count);
	path->start = parent;
	path->steps.count = stack->count;
	while (depth < known && path->steps.items[depth].frame == stack->frames[last - depth])
		depth++;
	if (depth)
		parent = path->steps.items[depth - 1].node;
	for (; depth < stack->count; depth++) {
		const struct frame *frame = stack->frames[last - depth];

		parent = step(context, parent, frame);
		path->steps.items[depth] = (struct path_step){ frame, parent };
	}
	return parent;
}

static uint32_t step_by_function(void *tree, uint32_t parent, const struct frame *frame)
{
	return call_tree_child(tree, parent, frame->function->id);
}

uint32_t call_tree_add_functions(struct call_tree *tree, uint32_t parent, const struct stack *stack)
{
	return call_tree_add_stack(tree, parent, NULL, stack, step_by_function, tree);
}

void call_tree_free(struct call_tree *tree)
{
	for (size_t i = 0; tree->recent_paths && i < RECENT_PATHS; i++)
		free(tree->recent_paths[i].steps.items);
	free(tree->recent_paths);
	free(tree->forks);
	free(tree->nodes.items);
	*tree = (struct call_tree){ 0 };
}

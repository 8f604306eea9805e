#include "host/resolve/session/cut_roots.h"

#include "base/text.h"

bool stack_is_cut(const struct stack *stack)
{
	if (!stack->count || stack->end == STACK_END_NONE || stack->end == STACK_COMPLETE)
		return false;
	return stack->end != STACK_NO_REGISTERS || !stack->frames[stack->count - 1]->kernel;
}

static const struct frame *make_root(struct frame_store *store, enum stack_end reason)
{
	struct frame *root = frame_store_site(store, 1)->frames;
	char name[64];

	text_format(name, sizeof(name), "[cut: %s]", stack_end_name(reason));
	root->function =
		frame_store_function(store, NULL, string_pool_add(&store->strings, name), true);
	root->cut = true;
	return root;
}

struct stack cut_roots_add(struct cut_roots *roots, struct frame_store *store,
			   const struct stack *stack)
{
	if (!roots->by_reason[stack->end])
		roots->by_reason[stack->end] = make_root(store, stack->end);
	VECTOR_RESERVE(&roots->frames, stack->count + 1);
	memcpy(roots->frames.items, stack->frames, stack->count * sizeof(*stack->frames));
	roots->frames.items[stack->count] = roots->by_reason[stack->end];
	return (struct stack){ roots->frames.items, stack->count + 1, stack->end };
}

void cut_roots_free(struct cut_roots *roots)
{
	free(roots->frames.items);
}

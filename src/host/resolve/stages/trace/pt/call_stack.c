#include "host/resolve/stages/trace/pt/call_stack.h"

/* A retpoline calls a few bytes ahead, replaces the return address, and returns. */
#define LONGEST_THUNK 24

void call_stack_push(struct call_stack *stack, struct open_call call)
{
	const size_t kept = UNWIND_MAX_DEPTH;

	if (stack->calls.count == 2 * kept) {
		memcpy(stack->calls.items, stack->calls.items + kept, kept * sizeof(call));
		stack->calls.count = kept;
		stack->partial = true;
	}
	*VECTOR_ADD(&stack->calls) = call;
}

/* A return to where nothing called from, as at the end of a signal handler, ends no call. */
void call_stack_return(struct call_stack *stack, uint64_t from, uint64_t to)
{
	const struct open_call *calls = stack->calls.items;
	size_t count = stack->calls.count;

	for (size_t depth = count; depth-- > 0;) {
		if (calls[depth].back.address == to) {
			stack->calls.count = depth;
			return;
		}
	}
	if (!count)
		stack->partial = true;
	else if (from - calls[count - 1].back.address < LONGEST_THUNK)
		stack->calls.count--;
}

void call_stack_resume(struct call_stack *stack, uint64_t to)
{
	if (stack->calls.count && stack->calls.items[stack->calls.count - 1].back.address == to)
		stack->calls.count--;
}

static uint64_t function_start(const struct frame *frame)
{
	return frame->address - frame->symbol_offset;
}

void call_stack_jump(struct call_stack *stack, const struct frame *from, const struct frame *to)
{
	if (!to->function->label || !to->symbol_offset ||
	    function_start(from) == function_start(to))
		return;
	for (size_t depth = stack->calls.count; depth-- > 0;) {
		if (function_start(stack->calls.items[depth].site) == function_start(to)) {
			stack->calls.count = depth;
			return;
		}
	}
}

void call_stack_clear(struct call_stack *stack, bool partial)
{
	stack->calls.count = 0;
	stack->partial = partial;
}

bool jump_is_tail_call(const struct frame *from, const struct frame *to)
{
	return to->function->label && !to->symbol_offset && function_start(from) != to->address;
}

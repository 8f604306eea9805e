/* A thread's calls that have not returned, as far as its trace has shown them. */
#ifndef HOST_RESOLVE_STAGES_TRACE_PT_CALL_STACK_H
#define HOST_RESOLVE_STAGES_TRACE_PT_CALL_STACK_H

#include "host/resolve/session/stage.h"

struct open_call {
	struct code_address back; /* where it will return to */
	const struct frame *site;
};

/* All zeros is the stack of a thread that is just starting. */
struct call_stack {
	VECTOR(struct open_call) calls;
	bool partial; /* it has callers that the trace did not show */
};

void call_stack_push(struct call_stack *stack, struct open_call call);
void call_stack_return(struct call_stack *stack, uint64_t from, uint64_t to);

/* Tracing has resumed at `to`, so the call that left the traced code may have returned. */
void call_stack_resume(struct call_stack *stack, uint64_t to);

/* An indirect jump, which longjmp() and exceptions use to return to an outer function. */
void call_stack_jump(struct call_stack *stack, const struct frame *from, const struct frame *to);

void call_stack_clear(struct call_stack *stack, bool partial);

/* Whether a jump goes to the start of another function, as that of a PLT entry does. */
bool jump_is_tail_call(const struct frame *from, const struct frame *to);

#endif

/* What a stream tells of the trigger that it was saved for. It lasts as long as the resolver. */
#ifndef HOST_RESOLVE_MODEL_TRIGGER_STORY_H
#define HOST_RESOLVE_MODEL_TRIGGER_STORY_H

#include "host/resolve/model/resolved.h"
#include "read/trigger.h"

#define STORY_SPAN (10 * SECOND) /* how far it looks back */

/* The ptrace sampler's event for the threads that did not crash. */
#define THREAD_AT_CRASH_EVENT "thread-at-crash"

/* What a crash's address and stack suggest. */
enum fault_kind {
	FAULT_KIND_UNKNOWN,
	FAULT_KIND_NULL,       /* an access through a null pointer, with a small offset */
	FAULT_KIND_OVERFLOW,   /* of the stack */
	FAULT_KIND_STACK_TOP,  /* an access ran up the stack, and past its start */
	FAULT_KIND_NULL_CALL,  /* the thread is at address 0 */
	FAULT_KIND_WILD_CALL,  /* it is at another address without code, and came by a call */
	FAULT_KIND_UNLOADED,   /* the same, where a module had code */
	FAULT_KIND_WILD_JUMP,  /* it is at an address without code, and no call leads there */
	FAULT_KIND_READ_ONLY,  /* a write to a module's code or constants */
	FAULT_KIND_BAD_RETURN, /* the innermost function's return address leads to no code */
};

struct thread_stack {
	const struct thread *thread;
	struct stack stack;
};

struct past_sample {
	uint64_t time;
	uint64_t period;
	uint64_t base_period;
	const struct stream_event *event;
	const struct thread *thread;
	const struct frame *frame; /* the innermost in user code, or else in the kernel */
};

enum past_step_kind {
	STEP_CALL, /* a system call */
	STEP_EXEC,
	STEP_LIBRARY,
	STEP_THREAD_START,
	STEP_THREAD_END,
	STEP_CHILD,
};

struct past_step {
	uint64_t time;
	enum past_step_kind kind;
	uint32_t tid;
	char text[200]; /* the call and its result; the program or library; the child's id */
};

/* What a process did before a trigger, in the order of time. */
struct past {
	VECTOR(struct past_sample) samples;
	VECTOR(struct past_step) steps;
};

struct trigger_story {
	struct stream_trigger trigger; /* its `realtime` is 0 if the date is not known */
	const struct thread *thread;   /* or NULL */
	/* These stacks have lines and inlined frames. A crash's have no kernel frames. */
	struct stack stack;
	VECTOR(struct thread_stack) others;
	/* Where the crash has left no callers: the thread's last sample that has some, if any. */
	struct stack last_seen;
	uint64_t last_seen_time;
	bool is_sifted;	  /* the sieve has erased addresses that are no code from the dump */
	bool is_scrubbed; /* and has left zeros for them */
	char fields[400]; /* of the trigger's own sample, as its tracepoint prints them */

	/* Of an out-of-memory kill. The story's thread is the one in which the kernel chose it. */
	uint32_t victim_pid;
	const struct thread *victim; /* or NULL */

	enum fault_kind fault;
	struct data_name fault_place; /* for FAULT_KIND_READ_ONLY and FAULT_KIND_WILD_CALL */

	/* Samples of the trigger's event besides its own, which profiles leave out. */
	const struct stream_event *event;
	uint64_t other_hits;

	/* From when `past` has all that was sampled; 0 if filters or the events leave that open. */
	uint64_t past_start;
	bool past_has_losses;
	struct past past;
};

/* The kernel's frames come first. */
static inline struct stack stack_user_part(struct stack stack)
{
	for (; stack.count && stack.frames[0]->kernel; stack.count--)
		stack.frames++;
	return stack;
}

/* Inlined frames are no callers. */
static inline bool stack_has_callers(const struct stack *stack)
{
	for (size_t i = 0; i + 1 < stack->count; i++) {
		if (!stack->frames[i]->inlined)
			return true;
	}
	return false;
}

/* Whether a frame has no code: the thread went there through a bad pointer. */
static inline bool frame_is_stray(const struct frame *frame)
{
	return !frame->kernel && !frame->mapping && !frame->after_call;
}

#endif

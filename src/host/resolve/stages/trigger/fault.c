#include "host/resolve/stages/trigger/fault.h"

#include "format/sieve.h"

#define SIGNAL_SEGV 11
#define CODE_NOT_MAPPED 1   /* SEGV_MAPERR */
#define CODE_ACCESS_ERROR 2 /* SEGV_ACCERR */

#define NULL_PAGES (64 * KIB) /* Linux usually maps nothing below this */
#define SMALLEST_PAGE 4096
/* How far below the stack pointer a push, a red zone or a probe of the stack may reach. */
#define BELOW_STACK_POINTER (64 * KIB)
#define LARGEST_PUSH 256
#define DEEP_STACK 100 /* frames */

/* The stack pointer and how much of the stack above it could be read. */
struct stack_place {
	uint64_t sp;
	uint64_t readable;
	bool reaches_top;
};

static bool find_stack(const struct resolved *crash, struct stack_place *place)
{
	const struct sample *sample = crash->sample;

	*place = (struct stack_place){ .readable = sample->stack.size,
				       .reaches_top = sample->stack.size < sample->stack_room };
	return crash->arch && sample->stack_room &&
	       sample_register(&sample->user, crash->arch->sp, &place->sp);
}

/* The stack pointer may already be past the stack's end, or just about to go there. */
static bool is_overflow_address(const struct stack_place *stack, uint64_t address)
{
	if (address < stack->sp)
		return stack->sp - address <= BELOW_STACK_POINTER;
	return address - stack->sp < (stack->readable ? stack->readable : SIEVE_REACH);
}

/* A recorder fills the dump with zeros from a stack pointer that is past the stack's end. */
static bool starts_with_hole(const struct stack_place *stack, struct bytes dump)
{
	size_t size = min_size(SMALLEST_PAGE - stack->sp % SMALLEST_PAGE, dump.size);

	for (size_t i = 0; i < size; i++) {
		if (dump.data[i])
			return false;
	}
	return true;
}

/* For a crash whose address is not known. */
static bool looks_like_overflow(const struct stack_place *stack, const struct resolved *crash,
				const struct stack *frames)
{
	return !stack->readable ||
	       (frames->count > DEEP_STACK && (stack->sp % SMALLEST_PAGE < LARGEST_PUSH ||
					       starts_with_hole(stack, crash->sample->stack)));
}

static enum fault_kind judge_stray(const struct trigger_story *story, size_t index)
{
	const struct stack *stack = &story->stack;

	if (index + 1 == stack->count && stack->end == STACK_BAD_FRAME)
		return FAULT_KIND_WILD_JUMP;
	/* Below a signal frame the address comes from the dump, where --scrub makes all alike. */
	return stack->frames[index]->address || (index && story->is_scrubbed)
		       ? FAULT_KIND_WILD_CALL
		       : FAULT_KIND_NULL_CALL;
}

static enum fault_kind judge_address(struct stage_host *host, const struct resolved *crash,
				     struct trigger_story *story)
{
	const struct trigger_record *trigger = &story->trigger.record;
	struct stack_place stack;

	if (trigger->address < NULL_PAGES)
		return FAULT_KIND_NULL;
	if (find_stack(crash, &stack)) {
		if (is_overflow_address(&stack, trigger->address))
			return FAULT_KIND_OVERFLOW;
		if (stack.reaches_top &&
		    trigger->address - (stack.sp + stack.readable) < SMALLEST_PAGE)
			return FAULT_KIND_STACK_TOP;
	}
	story->fault_place = stage_data_name(host, crash->thread, trigger->address);
	return story->fault_place.module && trigger->code == CODE_ACCESS_ERROR
		       ? FAULT_KIND_READ_ONLY
		       : FAULT_KIND_UNKNOWN;
}

/*
 * Whether the fetch of the innermost frame's instruction has faulted. The mappings alone cannot
 * tell: records of them may be lost, and none says that a part was unmapped or became data.
 */
static bool has_faulted_at(const struct trigger_record *trigger, const struct frame *frame)
{
	/* The lowest bit may only choose Thumb or MIPS16. */
	if (trigger->flags & TRIGGER_HAS_ADDRESS)
		return (trigger->address ^ frame->address) <= 1 &&
		       (trigger->signal == SIGNAL_SEGV || frame_is_stray(frame));
	return (trigger->signal == SIGNAL_SEGV || trigger->signal == TRIGGER_SIGBUS) &&
	       frame_is_stray(frame);
}

/* Returns whether the thread has gone to an address without code, before any handler ran. */
static bool judge_strays(struct trigger_story *story)
{
	struct trigger_record *trigger = &story->trigger.record;

	for (size_t i = 0; i < story->stack.count; i++) {
		const struct frame *frame = story->stack.frames[i];

		if (i ? !frame_is_stray(frame) : !has_faulted_at(trigger, frame))
			continue;
		story->fault = judge_stray(story, i);
		if (!i && !(trigger->flags & TRIGGER_HAS_ADDRESS)) {
			trigger->address = frame->address;
			trigger->flags |= TRIGGER_HAS_ADDRESS;
		}
		return true;
	}
	return false;
}

void fault_judge(struct stage_host *host, const struct resolved *crash, struct trigger_story *story)
{
	struct trigger_record *trigger = &story->trigger.record;
	const struct stack *frames = &story->stack;
	struct stack_place stack;

	story->fault = FAULT_KIND_UNKNOWN;
	if (judge_strays(story)) {
		story->fault_place = stage_data_name(host, crash->thread, trigger->address);
		if (story->fault == FAULT_KIND_WILD_CALL && frames->frames[0]->mapping &&
		    (trigger->address ^ frames->frames[0]->address) <= 1 &&
		    trigger->code == CODE_NOT_MAPPED)
			story->fault = FAULT_KIND_UNLOADED;
		return;
	}
	if (trigger->signal != SIGNAL_SEGV)
		return;
	if (trigger->flags & TRIGGER_HAS_ADDRESS)
		story->fault = judge_address(host, crash, story);
	else if (trigger->code > 0 && !stack_has_callers(frames) && frames->end == STACK_BAD_FRAME)
		story->fault = FAULT_KIND_BAD_RETURN;
	else if (trigger->code > 0 && find_stack(crash, &stack) &&
		 looks_like_overflow(&stack, crash, frames))
		story->fault = FAULT_KIND_OVERFLOW;
}

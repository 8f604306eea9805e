/* One step from a frame to its caller. */
#ifndef HOST_UNWIND_WALK_STEP_H
#define HOST_UNWIND_WALK_STEP_H

#include "host/unwind/book/rule_book.h"

/* What stays the same during the walk of one sample. */
struct stack_walk {
	struct rule_book *book;
	struct call_memory *calls;
	struct process_view process;
	uint64_t code_address_mask;
	struct dump dump;
	bool has_few_registers; /* the sample lacks even the frame pointer */
};

struct position {
	struct frame_state frame;
	struct rule_site site;
};

/* False where the host has nothing of the frame's module. */
static inline bool position_place(const struct stack_walk *walk, const struct position *position,
				  struct module_place *place)
{
	return rule_book_place(walk->book, &walk->process, position->site.mapping, &position->frame,
			       place);
}

/* Returns STEPPED, or why there is no caller to be had. */
enum stack_end step_to_caller(const struct stack_walk *walk, const struct position *from,
			      struct position *to);

/* Whether the frame's function is one that threads start in, by its name. */
bool is_named_outermost(const struct stack_walk *walk, const struct position *from);

/* Cleans up the return address in `to->frame.pc` and finds its site. False if it is no code. */
bool step_arrive(const struct stack_walk *walk, bool after_call, struct position *to);

/*
 * Applies a rule, then calls step_arrive(). It checks only that the caller has code and that the
 * stack pointer has not gone back.
 */
enum stack_end step_by_rule(const struct stack_walk *walk, const struct rule *rule,
			    const struct position *from, struct position *to);

#endif

/* From a sample's user registers and stack dump to the addresses of its callers. */
#ifndef HOST_UNWIND_UNWIND_H
#define HOST_UNWIND_UNWIND_H

#include "format/outer_stack.h"
#include "format/sample.h"
#include "host/unwind/stack/stack.h"

/* When a stack that its dump has cut gets frames from other moments. */
enum stitching {
	STITCH_IF_SURE,
	STITCH_ALWAYS, /* also where those moments disagree */
	STITCH_NEVER,
};

struct unwind_options {
	enum stitching stitching;
	bool keep_registers;
};

struct frame_chain;
struct unwinder;

/*
 * With PERFLET_PLAIN_UNWIND set in the environment, libunwind takes every step that a table
 * describes, and nothing is cached or reused. It is slow, and a reference for tests.
 */
struct unwinder *unwinder_create(const struct unwind_options *options);
void unwinder_destroy(struct unwinder *unwinder);

/* Pieces come as the stream has them. The further ahead of the samples they are, the better. */
void unwinder_see_outer_stack(struct unwinder *unwinder, const struct outer_stack_record *piece);

/* `kernel_arch` is the recording's; the sample's register ABI may pick its 32-bit partner. */
void unwinder_walk(struct unwinder *unwinder, const struct arch *kernel_arch,
		   struct address_space *space, const struct sample *sample,
		   struct unwound_stack *stack);

/* Whether the call before `return_address` is shown by the code to lead to the function at `pc`. */
bool unwinder_call_leads_to(struct unwinder *unwinder, const struct arch *arch,
			    struct address_space *space, uint64_t return_address, uint64_t pc);

/* Calls frame_chain_mend(). `arch` is the process's. False if there are no rules for that one. */
bool unwinder_mend_chain(struct unwinder *unwinder, const struct arch *arch,
			 struct address_space *space, const struct sample *sample,
			 struct frame_chain *chain, enum stack_end *end);

/* Whether a chain of frame pointers or of branch records has come to the start of its stack. */
bool unwinder_chain_is_complete(struct unwinder *unwinder, const struct arch *arch,
				struct address_space *space, const struct unwound_frame *frames,
				size_t count);

/* Drops what was remembered of a thread that has exited. */
void unwinder_forget_thread(struct unwinder *unwinder, uint32_t tid);

#endif

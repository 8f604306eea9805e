#include "host/output/perfetto/calls.h"

#include "base/text.h"
#include "host/output/common/by_id.h"
#include "host/output/common/labels.h"

#define LONGEST_INSTRUCTION 15

static const char *callee_name(const struct frame *frame, struct label_buffer *label)
{
	/* A function may begin with code that was inlined into it. */
	const struct symbol *symbol =
		frame->inlined && frame->mapping
			? module_symbol_at(frame->mapping->module, frame->module_address)
			: NULL;

	return symbol ? symbol->name : function_label(frame->function, label);
}

static void leave_to_depth(struct call_slices *calls, struct open_calls *open, size_t depth)
{
	for (; open->sites.count > depth; open->sites.count--)
		tracks_put(calls->tracks, open->track, SLICE_END, open->time, NULL, NULL);
}

static void enter(struct call_slices *calls, struct open_calls *open, uint64_t site,
		  const struct frame *callee)
{
	struct label_buffer label;

	/* Code that keeps calling and never returns, as a coroutine does, must not pile up. */
	leave_to_depth(calls, open, UNWIND_MAX_DEPTH - 1);
	*VECTOR_ADD(&open->sites) = site;
	tracks_put(calls->tracks, open->track, SLICE_BEGIN, open->time,
		   callee ? callee_name(callee, &label) : UNKNOWN_LABEL, NULL);
}

/* A return may pass over calls that an exception or longjmp() left. */
static size_t depth_after_return(const struct open_calls *open, const struct frame *to)
{
	for (size_t depth = open->sites.count; to && depth-- > 0;) {
		if (to->address - open->sites.items[depth] - 1 < LONGEST_INSTRUCTION)
			return depth;
	}
	return open->sites.count - 1;
}

/* A jump to the start of another function, as from a PLT entry. */
static bool is_tail_call(const struct resolved *branch)
{
	const struct frame *from = branch->from;
	const struct frame *to = branch->to;

	return from && to && to->function->label && !to->symbol_offset &&
	       from->address - from->symbol_offset != to->address;
}

void calls_add_branch(struct call_slices *calls, const struct resolved *branch)
{
	struct open_calls *open = BY_ID(&calls->threads, branch->thread->id);
	const char *kind = branch->text ? branch->text : "";

	open->track =
		tracks_of_thread(calls->tracks, branch->thread, TRACK_OF_THREAD, branch->time);
	open->time = max_u64(open->time, branch->time);
	if (text_equal(kind, "call")) {
		enter(calls, open, branch->from ? branch->from->address : 0, branch->to);
	} else if (open->sites.count && text_equal(kind, "return")) {
		leave_to_depth(calls, open, depth_after_return(open, branch->to));
	} else if (open->sites.count && text_equal(kind, "jump") && is_tail_call(branch)) {
		uint64_t site = open->sites.items[open->sites.count - 1];

		leave_to_depth(calls, open, open->sites.count - 1);
		enter(calls, open, site, branch->to);
	}
}

void calls_end(struct call_slices *calls, const struct thread *thread)
{
	if (thread)
		leave_to_depth(calls, BY_ID(&calls->threads, thread->id), 0);
	for (size_t id = 0; !thread && id < calls->threads.count; id++)
		leave_to_depth(calls, &calls->threads.items[id], 0);
}

void calls_free(struct call_slices *calls)
{
	for (size_t id = 0; id < calls->threads.count; id++)
		free(calls->threads.items[id].sites.items);
	free(calls->threads.items);
}

#include "host/output/trigger/backtrace.h"

#include <inttypes.h>

#include "base/text.h"
#include "format/sieve.h"
#include "host/output/common/labels.h"

#define LONGEST_CYCLE 64 /* frames */
#define LEAST_ROUNDS 3
#define LEAST_FOLDED 8	 /* frames */
#define OUTER_FRAMES 8	 /* that a stack keeps when it loses its middle */
#define WIDEST_COLUMN 44 /* a longer name pushes the rest of its line aside */

/* One frame, or in place of `folded` frames from there on, that they repeat the `cycle` before. */
struct row {
	size_t index;
	size_t folded;
	size_t cycle;
};

struct listing_of_stack {
	struct story_lines *out;
	const struct trigger_story *story;
	const struct stack *stack;
	VECTOR(struct row) rows;
	int number_width;
	int name_width;
	int source_width;
};

static bool same_place(const struct frame *a, const struct frame *b)
{
	return a->address == b->address && a->function == b->function && a->inlined == b->inlined;
}

/* The recursion from `first` on that folds the most frames. Its `folded` is 0 if there is none. */
static struct row find_recursion(const struct stack *stack, size_t first)
{
	struct row best = { 0 };

	for (size_t cycle = 1; cycle <= LONGEST_CYCLE && first + cycle < stack->count; cycle++) {
		size_t next = first + cycle, same = 0;

		while (next + same < stack->count &&
		       same_place(stack->frames[first + same], stack->frames[next + same]))
			same++;
		/* A stack may be cut in the middle of a round. */
		if (next + same < stack->count)
			same -= same % cycle;
		if (same >= (LEAST_ROUNDS - 1) * cycle && same >= LEAST_FOLDED &&
		    same + cycle > best.folded + best.cycle)
			best = (struct row){ next, same, cycle };
	}
	return best;
}

static void choose_rows(struct listing_of_stack *listing)
{
	for (size_t index = 0; index < listing->stack->count;) {
		struct row recursion = find_recursion(listing->stack, index);
		size_t end = recursion.folded ? recursion.index : index + 1;

		for (; index < end; index++)
			*VECTOR_ADD(&listing->rows) = (struct row){ .index = index };
		if (recursion.folded)
			*VECTOR_ADD(&listing->rows) = recursion;
		index += recursion.folded;
	}
}

/* No call leads to the code that a handler returns to, nor to the code that it interrupted. */
static bool is_signal_frame(const struct stack *stack, size_t index)
{
	const struct frame *const *frames = stack->frames;

	return index && index + 1 < stack->count && !frames[index]->kernel &&
	       frames[index - 1]->address != frames[index]->address && !frames[index - 1]->kernel &&
	       !frames[index]->after_call && !frames[index]->inlined &&
	       !frames[index + 1]->after_call;
}

/* A mapping that was recorded as code may cover its module's variables too. */
static bool lacks_code(const struct listing_of_stack *listing, size_t index)
{
	const struct trigger_story *story = listing->story;
	const struct frame *frame = listing->stack->frames[index];

	return frame_is_stray(frame) ||
	       (!index && listing->stack == &story->stack && story->fault == FAULT_KIND_WILD_CALL &&
		!frame->function->label && frame->address == story->trigger.record.address);
}

static const char *name_of(const struct listing_of_stack *listing, size_t index,
			   struct label_buffer *buffer)
{
	const struct trigger_story *story = listing->story;
	const struct frame *frame = listing->stack->frames[index];

	if (is_signal_frame(listing->stack, index))
		return "<signal handler called>";
	/* Its label would repeat the module, which has a column. */
	if (frame->function->label && !frame->function->name) {
		text_format(buffer->text, sizeof(buffer->text), "<function 0x%" PRIx64 ">",
			    frame->function->address);
		return buffer->text;
	}
	if (!lacks_code(listing, index))
		return function_label(frame->function, buffer);
	if (index && story->is_sifted && frame->address == (story->is_scrubbed ? 0 : SIEVE_ERASED))
		return "<no code>";
	text_format(buffer->text, sizeof(buffer->text), "<no code at 0x%" PRIx64 ">",
		    frame->address);
	return buffer->text;
}

/* Without a line, the address in the file lets a disassembler find the place. */
static const char *source_of(const struct listing_of_stack *listing, size_t index,
			     struct label_buffer *buffer)
{
	const struct frame *frame = listing->stack->frames[index];

	if (!frame->mapping || lacks_code(listing, index) || is_signal_frame(listing->stack, index))
		return "";
	if (frame->file && frame->line)
		text_format(buffer->text, sizeof(buffer->text), "%s:%" PRIu32,
			    listing->out->whole_paths ? frame->file : text_base_name(frame->file),
			    frame->line);
	else
		text_format(buffer->text, sizeof(buffer->text), "0x%" PRIx64,
			    frame->module_address);
	return buffer->text;
}

static void widen(int *width, const char *text)
{
	if (strlen(text) <= WIDEST_COLUMN && (int)strlen(text) > *width)
		*width = (int)strlen(text);
}

static void measure_row(struct listing_of_stack *listing, const struct row *row)
{
	struct label_buffer buffer;

	if (row->folded)
		return;
	text_format(buffer.text, sizeof(buffer.text), "%zu", row->index);
	widen(&listing->number_width, buffer.text);
	widen(&listing->name_width, name_of(listing, row->index, &buffer));
	widen(&listing->source_width, source_of(listing, row->index, &buffer));
}

static void write_recursion(const struct listing_of_stack *listing, const struct row *row)
{
	size_t rounds = row->folded / row->cycle;

	if (row->cycle == 1)
		story_line(listing->out, "  ... recursion: #%zu comes %zu more times",
			   row->index - 1, rounds);
	else
		story_line(listing->out, "  ... recursion: #%zu to #%zu come %zu more times",
			   row->index - row->cycle, row->index - 1, rounds);
}

static void write_frame(const struct listing_of_stack *listing, size_t index)
{
	const struct frame *frame = listing->stack->frames[index];
	struct label_buffer name_buffer, source_buffer;
	const char *name = name_of(listing, index, &name_buffer);
	const char *source = source_of(listing, index, &source_buffer);

	if (!*source)
		story_line(listing->out, "  #%-*zu  %s", listing->number_width, index, name);
	else
		story_line(listing->out, "  #%-*zu  %-*s  %-*s  %s", listing->number_width, index,
			   listing->name_width, name, listing->source_width, source,
			   frame->inlined ? "(inlined)" : module_label(frame->function->module));
}

static const char *words_for_end(const struct stack *stack)
{
	switch (stack->end) {
	case STACK_END_NONE:
		return "no callers were recorded";
	case STACK_DUMP_EXHAUSTED:
		return "the snapshot holds no more of this stack";
	case STACK_DUMP_SHORT:
		return "no more of this stack could be read";
	case STACK_NO_UNWIND_INFO:
		return "its caller is unknown: the code has no unwind table";
	case STACK_MISSING_MODULE:
		return "its caller is unknown: this host lacks the file; give --sysroot";
	case STACK_BAD_FRAME:
		return "its caller is unknown: the stack is probably overwritten";
	case STACK_NO_REGISTERS:
		return "the thread's registers were not recorded";
	case STACK_DEPTH_LIMIT:
		return "there are more frames than the limit";
	default:
		return NULL;
	}
}

static void write_doubts(struct story_lines *out, const struct stack *stack)
{
	if (words_for_end(stack))
		story_line(out, "  ... %s", words_for_end(stack));
	for (size_t i = 0; i < stack->count; i++) {
		if (!stack->frames[i]->guessed)
			continue;
		story_line(out,
			   "  From #%zu on, the frames are guessed: no unwind table leads there.",
			   i);
		break;
	}
}

void backtrace_write(struct story_lines *out, const struct trigger_story *story,
		     const struct stack *stack, size_t most)
{
	struct listing_of_stack listing = { .out = out, .story = story, .stack = stack };

	choose_rows(&listing);

	const struct row *rows = listing.rows.items;
	size_t count = listing.rows.count;
	bool is_long = count > most + OUTER_FRAMES;
	size_t gap_start = is_long ? most - OUTER_FRAMES : count;
	size_t gap_end = is_long ? count - OUTER_FRAMES : count;

	for (size_t i = 0; i < count; i++) {
		if (i < gap_start || i >= gap_end)
			measure_row(&listing, &rows[i]);
	}
	for (size_t i = 0; i < count; i++) {
		if (i == gap_start) {
			story_line(out, "  ... %zu more frames, which --json lists",
				   rows[gap_end].index - rows[i].index);
			i = gap_end;
		}
		if (rows[i].folded)
			write_recursion(&listing, &rows[i]);
		else
			write_frame(&listing, rows[i].index);
	}
	write_doubts(out, stack);
	free(listing.rows.items);
}

#include "device/features/probes/code/body.h"

#include <elf.h>

#define UNBOUNDED_SIZE 8192
#define LONGEST_STUB 5	   /* in instructions */
#define LONGEST_PADDING 16 /* after a call that does not return */

/* What is known of each byte. */
enum {
	MARK_TARGET = 1,  /* a jump leads here */
	MARK_DATA = 2,	  /* an instruction reads it */
	MARK_POINTED = 4, /* an instruction takes its address, or reads from here on */
};

struct body_reader {
	const struct code_image *image;
	struct code_body *body;
	struct cursor code;
	uint8_t *marks;
	bool has_unseen_entries; /* it calls or leaves, so something may come back to any place */
	bool has_computed_jump;
	bool learned; /* this pass has found something that the next one needs */
};

void body_find(const struct code_image *image, unsigned long address, struct code_body *body)
{
	struct binary_symbol symbol;

	*body = (struct code_body){ .bounded = true, .presumes = true };
	frames_find(image, address, &body->frame);
	body->range = body->frame.code;
	if (binary_function_at(image->binary, address, &symbol, body->name, sizeof(body->name))) {
		body->range = (struct code_extent){ (unsigned long)symbol.address,
						    (unsigned long)symbol.size };
	} else if (!body->range.size && !frames_find_in_go(image, address, &body->range)) {
		body->range = (struct code_extent){ address, UNBOUNDED_SIZE };
		body->bounded = body->presumes = false;
	}
}

static void mark(struct body_reader *reader, unsigned long address, uint8_t fact)
{
	unsigned long at = address - reader->body->range.start;

	if (at < reader->code.left && !(reader->marks[at] & fact)) {
		reader->marks[at] |= fact;
		reader->learned = true;
	}
}

static void learn_from(struct body_reader *reader, const struct code_step *step)
{
	bool computed = step->flow == CODE_SWITCH || step->flow == CODE_INDIRECT;
	bool leaves = step->flow == CODE_JUMP && !range_holds(reader->body->range, step->target);

	if (step->flow == CODE_JUMP)
		mark(reader, step->target, MARK_TARGET);
	if (step->data && !step->data_size)
		mark(reader, step->data, MARK_POINTED);
	for (unsigned i = 0; i < step->data_size; i++)
		mark(reader, step->data + i, MARK_DATA);
	if (computed ? !reader->has_computed_jump
		     : (leaves || step->flow == CODE_CALL) && !reader->has_unseen_entries) {
		reader->has_computed_jump |= computed;
		reader->has_unseen_entries = reader->learned = true;
	}
}

static bool covers_target(const struct body_reader *reader, size_t at, const struct code_step *step)
{
	for (unsigned i = 1; i < step->length; i++) {
		if (reader->marks[at + i] & MARK_TARGET)
			return true;
	}
	return false;
}

static void read_once(struct body_reader *reader)
{
	enum {
		REACHED,  /* from the entry, by jumps that have been seen */
		PRESUMED, /* from a place that is taken for an unseen entry */
		BETWEEN,  /* nothing runs into this place */
		LOST,	  /* in data or unknown code, up to the next target */
	} state = LOST;
	struct code_body *body = reader->body;
	struct code_context context = { 0 };
	size_t at = 0, last_call = 0;

	body->steps.count = 0;
	body->incomplete = false;
	while (at < reader->code.left) {
		uint8_t marks = reader->marks[at];
		struct code_step step;

		if (marks & MARK_TARGET)
			state = REACHED;
		else if (marks & MARK_DATA)
			state = BETWEEN;
		else if (state == BETWEEN && (marks & MARK_POINTED) && !reader->has_computed_jump)
			state = LOST;
		code_decode(reader->image->binary->arch,
			    cursor_over(reader->code.next + at, reader->code.left - at),
			    body->range.start + at, &context, &step);
		if (state == BETWEEN && body->presumes && reader->has_unseen_entries &&
		    !(marks & MARK_DATA) && !step.unlikely)
			state = PRESUMED;
		if (state <= PRESUMED &&
		    (step.flow == CODE_UNKNOWN ||
		     (state == PRESUMED && covers_target(reader, at, &step)))) {
			body->incomplete = true;
			state = LOST;
		}
		if (state > PRESUMED) {
			at += reader->image->unit;
			continue;
		}
		*VECTOR_ADD(&body->steps) = step;
		learn_from(reader, &step);
		at += step.length;
		if (step.flow == CODE_CALL)
			last_call = at;
		else if (step.flow != CODE_PLAIN && !step.conditional)
			state = BETWEEN;
	}
	if (state == REACHED && (!last_call || at - last_call >= LONGEST_PADDING))
		body->incomplete = true;
}

void body_read(const struct code_image *image, struct code_body *body, unsigned long entry)
{
	struct body_reader reader = { image, body,
				      .code = image_at(image, body->range.start, PF_X) };

	reader.code.left = (size_t)min_u64(reader.code.left, body->range.size);
	/* An odd start is Thumb code. */
	if (body->range.start % image->unit || !reader.code.left) {
		body->incomplete = true;
		return;
	}
	reader.marks = heap_zeroed(reader.code.left, 1);
	reader.has_unseen_entries = entry != body->range.start;
	mark(&reader, body->range.start, MARK_TARGET);
	mark(&reader, entry, MARK_TARGET);
	while (reader.learned) {
		reader.learned = false;
		read_once(&reader);
	}
	free(reader.marks);
}

unsigned long body_stub_slot(const struct code_image *image, unsigned long address)
{
	struct code_context context = { 0 };
	struct code_step step = { 0 };

	if (range_holds(image->text, address))
		return 0;
	for (unsigned i = 0; i < LONGEST_STUB && step.flow == CODE_PLAIN; i++) {
		code_decode(image->binary->arch, image_at(image, address, PF_X), address, &context,
			    &step);
		address += step.length;
	}
	return step.flow == CODE_INDIRECT ? step.data : 0;
}

void sweep_start(struct branch_sweep *sweep, const struct code_image *image,
		 struct code_extent range, unsigned long reach)
{
	unsigned long before = range.start - image->text.start;
	unsigned long skipped = before > reach && before < image->text.size ? before - reach : 0;

	*sweep = (struct branch_sweep){ .address = image->text.start + skipped };
	sweep->code = image_at(image, sweep->address, PF_X);
	sweep->code.left = (size_t)min_u64(
		sweep->code.left, min_u64(image->text.size - skipped, 2 * reach + range.size));
}

bool sweep_next(struct branch_sweep *sweep, const struct code_image *image)
{
	while (sweep->code.left) {
		code_decode(image->binary->arch, sweep->code, sweep->address, &sweep->context,
			    &sweep->step);

		unsigned length =
			sweep->step.flow == CODE_UNKNOWN ? image->unit : sweep->step.length;

		cursor_take(&sweep->code, length);
		sweep->address += length;
		if (sweep->step.target || sweep->step.loads_stack)
			return true;
	}
	return false;
}

bool body_switches_stacks(const struct code_image *image, const struct code_body *body,
			  const struct code_step *step)
{
	const struct arch *arch = image->binary->arch;
	struct frame_base frame;

	/* These two of the C library stay on the same stack. */
	if (!step->loads_stack || strstr(body->name, "longjmp") ||
	    strstr(body->name, "_dl_runtime_"))
		return false;
	FOR_EACH_STEP(copy, body) {
		if (copy->copies_stack && copy->other == step->other)
			return false;
	}
	return frames_state(image, &body->frame, step->address, &frame) == FRAME_UNKNOWN ||
	       frame.base == arch_register_by_perf(arch, arch->sp)->dwarf;
}

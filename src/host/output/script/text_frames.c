#include "host/output/script/text_frames.h"

#include "base/text.h"
#include "host/output/common/labels.h"

static void print_symbol(struct printer *out, uint64_t address, const struct frame *frame)
{
	print_hex(out, address, 16, ' ');
	print_char(out, ' ');
	if (!frame || !frame->function->label) {
		print_text(out, UNKNOWN_LABEL);
		return;
	}
	print_untrusted(out, frame->function->label);
	print_text(out, "+0x");
	print_hex(out, frame->symbol_offset, 0, ' ');
}

static void print_module(struct printer *out, const struct frame *frame)
{
	const struct module *module = frame ? frame->function->module : NULL;

	print_text(out, " (");
	print_untrusted(out, module ? module->path : UNKNOWN_LABEL);
	print_char(out, ')');
}

/* In a stack, perf gives user code by its offset in the file. */
static uint64_t stack_address(const struct frame *frame)
{
	const struct mapping *mapping = frame->mapping;

	if (!mapping || frame->kernel || mapping->module->kind == MODULE_ANONYMOUS)
		return frame->address;
	return frame->address - mapping->start + mapping->offset;
}

void text_print_source(struct printer *out, const struct frame *frame)
{
	if (!frame || !frame->file)
		return;
	print_text(out, "\n  ");
	print_untrusted(out, text_base_name(frame->file));
	print_char(out, ':');
	print_decimal(out, frame->line, 0, ' ');
}

static void print_stack_line(struct printer *out, const struct frame *frame, bool source)
{
	print_char(out, '\t');
	print_symbol(out, stack_address(frame), frame);
	if (!frame->inlined)
		print_module(out, frame);
	if (source)
		text_print_source(out, frame);
	if (frame->inlined)
		print_text(out, " (inlined)");
	print_char(out, '\n');
}

void text_print_stack_frame(struct printer *out, const struct frame *frame)
{
	print_stack_line(out, frame, false);
}

void text_print_stack_frame_and_source(struct printer *out, const struct frame *frame)
{
	print_stack_line(out, frame, true);
}

void text_print_place(struct printer *out, const struct frame *frame)
{
	print_symbol(out, frame ? frame->address : 0, frame);
	print_module(out, frame);
}

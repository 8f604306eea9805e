#include "host/output/common/frame_json.h"

void frame_put_members(struct json *json, const struct frame *frame)
{
	const struct module *module = frame->function->module;

	json_hex(json, "address", frame->address);
	json_text(json, "symbol", frame->function->name);
	if (frame->function->label && !frame->function->name)
		json_hex(json, "function", frame->function->address);
	json_text(json, "module", module ? module->path : NULL);
	json_text(json, "file", frame->file);
	if (frame->file && frame->line)
		json_unsigned(json, "line", frame->line);
	if (frame->kernel)
		json_bool(json, "kernel", true);
	if (frame->inlined)
		json_bool(json, "inlined", true);
	if (frame->guessed)
		json_bool(json, "guessed", true);
}

void stack_put_members(struct json *json, const struct stack *stack)
{
	json_begin_array(json, "stack");
	for (size_t i = 0; i < stack->count; i++) {
		json_begin_object(json, NULL);
		frame_put_members(json, stack->frames[i]);
		json_end_object(json);
	}
	json_end_array(json);
	if (stack->end != STACK_END_NONE)
		json_text(json, "stack_end", stack_end_name(stack->end));
}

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

#include "host/output/common/labels.h"

#include <inttypes.h>

#include "base/text.h"
#include "host/resolve/model/delay.h"

bool address_label_parse(const char *text, struct address_label *parts)
{
	const char *plus = strrchr(text, '+');
	char *rest;

	if (!plus || !text_after(plus, "+0x") || !plus[3])
		return false;
	parts->module = text_base_name(text);
	parts->module_length = parts->module < plus ? (size_t)(plus - parts->module) : 0;
	parts->address = strtoull(plus, &rest, 16);
	parts->rest = rest;
	return true;
}

const char *module_label(const struct module *module)
{
	if (!module || !module->path)
		return UNKNOWN_LABEL;
	return module->path[0] == '[' ? module->path : text_base_name(module->path);
}

const char *function_label(const struct function *function, struct label_buffer *buffer)
{
	if (function->label && function->label[0])
		return function->label;

	const char *module = module_label(function->module);

	if (module[0] == '[')
		return module;
	text_format(buffer->text, sizeof(buffer->text), "[%s]", module);
	return buffer->text;
}

const char *thread_label(const struct thread *thread, struct label_buffer *buffer)
{
	if (thread && thread->comm && thread->comm[0])
		return thread->comm;
	text_format(buffer->text, sizeof(buffer->text), ":%d", thread ? (int)thread->tid : -1);
	return buffer->text;
}

const char *resolved_type_name(enum resolved_type type)
{
	static const char *const names[RESOLVED_TYPE_COUNT] = {
		[RESOLVED_SAMPLE] = "sample", [RESOLVED_SYSCALL] = "syscall",
		[RESOLVED_LOCK] = "lock",     [RESOLVED_OFF_CPU] = "off_cpu",
		[RESOLVED_DELAY] = "delay",   [RESOLVED_STATE] = "state",
		[RESOLVED_BRANCH] = "branch", [RESOLVED_TRACE_ERROR] = "trace_error",
		[RESOLVED_LOST] = "lost",     [RESOLVED_MARKER] = "marker",
		[RESOLVED_SWITCH] = "switch", [RESOLVED_RECORD] = "record",
	};

	return names[type];
}

struct priority_text priority_label(int priority)
{
	struct priority_text label = { "deadline" };

	if (priority == UNKNOWN_PRIORITY)
		text_copy(label.text, sizeof(label.text), "rank unknown");
	else if (!priority_is_realtime(priority))
		text_format(label.text, sizeof(label.text), "nice %d",
			    priority_nice_value(priority));
	else if (priority >= 0)
		text_format(label.text, sizeof(label.text), "priority %d",
			    priority_realtime_value(priority));
	return label;
}

const char *party_label(const char *name, const struct thread *thread, int priority,
			struct label_buffer *buffer)
{
	text_format(buffer->text, sizeof(buffer->text), "%s (%" PRIu32 ", %s)", name, thread->tid,
		    priority_label(priority).text);
	return buffer->text;
}

const char *event_label(const struct resolved *resolved)
{
	if (resolved->type == RESOLVED_SAMPLE && resolved->event)
		return resolved->event->name;
	return resolved_type_name(resolved->type);
}

const char *profile_label(const struct resolved *resolved)
{
	if (resolved->type == RESOLVED_SAMPLE && resolved->event)
		return event_profile_name(resolved->event);
	return resolved_type_name(resolved->type);
}

/* With the fewest digits that read back the same. */
static void print_real(char *text, size_t room, uint64_t bits)
{
	double real;

	memcpy(&real, &bits, sizeof(real));
	for (int digits = 15; digits <= 17; digits++) {
		text_format(text, room, "%.*g", digits, real);
		if (strtod(text, NULL) == real)
			break;
	}
}

const char *value_label(const struct value *value, struct label_buffer *buffer)
{
	char *text = buffer->text;
	size_t room = sizeof(buffer->text);

	switch (value->type) {
	case VALUE_NULL:
		return "null";
	case VALUE_UNSIGNED:
		text_format(text, room, "%" PRIu64, value->number);
		break;
	case VALUE_SIGNED:
		text_format(text, room, "%" PRId64, (int64_t)value->number);
		break;
	case VALUE_HEX:
		text_format(text, room, "0x%" PRIx64, value->number);
		break;
	case VALUE_REAL:
		print_real(text, room, value->number);
		break;
	case VALUE_TEXT:
		text_format(text, room, "%.*s", (int)min_u64(value->bytes.size, room),
			    value->bytes.size ? (const char *)value->bytes.data : "");
		if (value->bytes.size >= room)
			text_copy(text + room - sizeof("..."), sizeof("..."), "...");
		break;
	case VALUE_BYTES:
		text_from_hex_bytes(text, value->bytes.data,
				    min_u64(value->bytes.size, (room - 1) / 2));
		break;
	}
	return text;
}

#include "host/output/common/details.h"

#include "host/output/common/labels.h"

const char *details_title(const struct resolved *resolved)
{
	switch (resolved->type) {
	case RESOLVED_SYSCALL:
	case RESOLVED_LOCK:
	case RESOLVED_MARKER:
		return resolved->text ? resolved->text : profile_label(resolved);
	case RESOLVED_DELAY:
		return delay_title(resolved);
	default:
		return profile_label(resolved);
	}
}

bool call_returns_address(const char *call)
{
	return text_after(call, "mmap") || text_equal(call, "mremap") || text_equal(call, "brk") ||
	       text_equal(call, "shmat");
}

static void add(struct details *details, struct value value)
{
	if (details->count < DETAILS_LIMIT)
		details->items[details->count++] = value;
}

static void add_number(struct details *details, const char *name, enum value_type type,
		       uint64_t number)
{
	add(details, (struct value){ .name = name, .type = type, .number = number });
}

static void add_text(struct details *details, const char *name, const char *text)
{
	if (text)
		add(details, (struct value){ .name = name,
					     .type = VALUE_TEXT,
					     .bytes = { (const uint8_t *)text, strlen(text) } });
}

static void add_system_call(struct details *details, const struct resolved *call)
{
	static const char *const names[] = { "arg1", "arg2", "arg3", "arg4", "arg5", "arg6" };

	add_text(details, "args", call->arguments_text);
	add_text(details, "path", call->path);
	for (size_t i = 0; i < call->argument_count && i < COUNT_OF(names); i++)
		add_number(details, names[i], VALUE_HEX, call->arguments[i]);
	if (!call->unfinished)
		add_number(details, "result", VALUE_SIGNED, (uint64_t)call->result);
	add_text(details, "error", call->error_name);
}

static void add_causes(struct details *details, const struct resolved *item)
{
	delay_words_collect(item, &details->delay);
	for (size_t i = 0; i < details->delay.count; i++)
		add_text(details, details->delay.lines[i].name, details->delay.lines[i].text);
	if (item->delay->stack_is_guessed)
		add_text(details, "stack_from", "an earlier sample");
}

void details_collect(const struct resolved *resolved, struct details *details)
{
	details->count = 0;
	switch (resolved->type) {
	case RESOLVED_SYSCALL:
		add_system_call(details, resolved);
		break;
	case RESOLVED_LOCK:
		add_number(details, "address", VALUE_HEX, resolved->lock_address);
		break;
	case RESOLVED_OFF_CPU:
		add_text(details, "state", resolved->text);
		if (resolved->has_ready)
			add_number(details, "ready", VALUE_UNSIGNED, resolved->ready);
		if (resolved->includes_ready)
			add_text(details, "includes", "the wait for a CPU");
		break;
	case RESOLVED_TRACE_ERROR:
		add_text(details, "reason", resolved->text);
		break;
	case RESOLVED_LOST:
		add_number(details, "count", VALUE_UNSIGNED, resolved->lost_count);
		add_text(details, "cause", resolved->text);
		break;
	default:
		break;
	}
	if (resolved_is_held_up(resolved))
		add_causes(details, resolved);
	if (resolved->waker) {
		add_text(details, "waker", resolved->waker->comm);
		add_number(details, "waker_tid", VALUE_UNSIGNED, resolved->waker->tid);
	}
	for (size_t i = 0; i < resolved->fields.count; i++)
		add(details, resolved->fields.items[i]);
	for (size_t i = 0; i < resolved->fetched.count; i++)
		add(details, resolved->fetched.items[i]);
}

#include "host/resolve/stages/tracepoints/pairing.h"

#include "base/text.h"

static const struct {
	const char *name;
	enum traced_kind kind;
	const char *fields[MOST_TRACED_FIELDS];
} known_tracepoints[] = {
	{ "sys_enter",
	  TRACED_CALL_ENTRY,
	  { "id", "args[0]", "args[1]", "args[2]", "args[3]", "args[4]", "args[5]" } },
	{ "sys_exit", TRACED_CALL_EXIT, { "id", "ret" } },
	{ "sched_switch", TRACED_SWITCH, { "prev_pid", "prev_state" } },
	{ "sched_waking", TRACED_WAKING, { "pid" } },
	{ "contention_begin", TRACED_CONTENTION_BEGIN, { "lock_addr", "flags" } },
	{ "contention_end", TRACED_CONTENTION_END, { "lock_addr" } },
};

static void classify(struct traced_event *event)
{
	const struct tracepoint_format *format = event->format;

	for (size_t i = 0; i < COUNT_OF(known_tracepoints); i++) {
		const char *const *names = known_tracepoints[i].fields;

		if (!format->name || !text_equal(format->name, known_tracepoints[i].name))
			continue;
		event->kind = known_tracepoints[i].kind;
		for (size_t field = 0; field < MOST_TRACED_FIELDS && names[field]; field++)
			event->fields[field] = tracepoint_field_find(format, names[field]);
		return;
	}
	/* A path comes from a probe or from a call's own tracepoint, whichever the kernel has. */
	for (size_t i = 0; i < format->fields.count && !event->kind; i++) {
		event->fields[0] = &format->fields.items[i];
		if (event->fields[0]->type == VALUE_TEXT)
			event->kind = TRACED_PATH;
	}
}

static struct traced_event *load(const struct traced *traced, const struct stream_event *source)
{
	struct traced_event *event = HEAP_NEW(struct traced_event);

	event->format = tracepoint_format_load(traced->host->catalog, source);
	if (event->format)
		classify(event);
	else if (source->attr.type == PERF_TYPE_SOFTWARE)
		event->kind = TRACED_BARE_SWITCH;
	else
		notify(traced->host->notifier, "%s has no readable format, so it is left out",
		       source->name);
	return event;
}

const struct traced_event *traced_take(struct traced *traced, const struct resolved *resolved)
{
	static const struct traced_event nothing;
	const struct stream_event *source = resolved->event;

	traced->now = max_u64(traced->now, resolved->time);
	if (resolved->type == RESOLVED_LOST)
		traced->last_loss = traced->now;
	if (resolved->type != RESOLVED_SAMPLE || !source || !(source->roles & traced->role) ||
	    !resolved->sample)
		return &nothing;

	union map_value *slot = map_slot(&traced->events, source->index, 0);

	if (!slot->pointer)
		slot->pointer = load(traced, source);
	return slot->pointer;
}

void traced_see(struct traced *traced, const struct perf_event_header *record,
		const struct record_origin *origin)
{
	if (record->type == RECORD_CLOCK && !traced->start_time)
		traced->start_time = origin->time;
	if (record->type != RECORD_NAME)
		traced->now = max_u64(traced->now, origin->time);
}

static void free_event(void *value)
{
	struct traced_event *event = value;

	tracepoint_format_free(event->format);
	free(event);
}

void traced_free(struct traced *traced)
{
	map_free_values(&traced->events, free_event);
}

static bool is_tracing(const struct frame *frame)
{
	const char *name = frame->function->name;

	return frame->kernel && name &&
	       (text_after(name, "perf_trace_") || text_after(name, "__traceiter_"));
}

struct stack traced_keep_stack(struct traced *traced, const struct resolved *resolved)
{
	struct stack stack = resolved->stack;

	if (!(resolved->sample->type & PERF_SAMPLE_CALLCHAIN))
		return (struct stack){ 0 };
	for (; stack.count > 1 && is_tracing(stack.frames[0]); stack.count--)
		stack.frames++;
	return stage_keep_stack(traced->host, stack);
}

#include "host/resolve/stages/tracepoints/pairing.h"

#include "base/text.h"

static const struct {
	const char *name;
	enum paired_kind kind;
	const char *fields[MOST_PAIRED_FIELDS];
} known_tracepoints[] = {
	{ "sys_enter",
	  PAIRED_CALL_ENTRY,
	  { "id", "args[0]", "args[1]", "args[2]", "args[3]", "args[4]", "args[5]" } },
	{ "sys_exit", PAIRED_CALL_EXIT, { "id", "ret" } },
	{ "sched_switch", PAIRED_SWITCH, { "prev_pid", "prev_state" } },
	{ "sched_waking", PAIRED_WAKING, { "pid" } },
	{ "contention_begin", PAIRED_CONTENTION_BEGIN, { "lock_addr", "flags" } },
	{ "contention_end", PAIRED_CONTENTION_END, { "lock_addr" } },
};

/*
 * A call's strings come from a probe, whose first string is a path, or from the call's own
 * tracepoint, which has the string "__NAME_val" for the argument "NAME".
 */
static void find_strings(struct paired_event *event)
{
	const struct tracepoint_format *format = event->format;
	size_t count = 1;

	event->fields[0] = tracepoint_field_find(format, "__syscall_nr");
	for (size_t i = 0; i < format->fields.count && count < MOST_PAIRED_FIELDS; i++) {
		const struct tracepoint_field *field = &format->fields.items[i];
		const char *name = text_after(field->name, "__");
		char argument[64];

		if (field->type != VALUE_TEXT)
			continue;
		event->kind = PAIRED_STRINGS;
		event->fields[count++] = field;
		if (!name || !text_ends_with(name, "_val"))
			return;
		text_copy_part(argument, sizeof(argument), name, strlen(name) - strlen("_val"));
		event->fields[count++] = tracepoint_field_find(format, argument);
	}
}

static void classify(struct paired_event *event)
{
	const struct tracepoint_format *format = event->format;

	for (size_t i = 0; i < COUNT_OF(known_tracepoints); i++) {
		const char *const *names = known_tracepoints[i].fields;

		if (!format->name || !text_equal(format->name, known_tracepoints[i].name))
			continue;
		event->kind = known_tracepoints[i].kind;
		for (size_t field = 0; field < MOST_PAIRED_FIELDS && names[field]; field++)
			event->fields[field] = tracepoint_field_find(format, names[field]);
		return;
	}
	find_strings(event);
}

static struct paired_event *load(const struct pairing *pairing, const struct stream_event *source)
{
	struct paired_event *event = HEAP_NEW(struct paired_event);

	event->format = tracepoint_format_load(pairing->host->catalog, source);
	if (event->format)
		classify(event);
	else if (source->attr.type == PERF_TYPE_SOFTWARE)
		event->kind = PAIRED_BARE_SWITCH;
	else
		notify(pairing->host->notifier, "%s has no readable format, so it is left out",
		       source->name);
	return event;
}

const struct paired_event *pairing_take(struct pairing *pairing, const struct resolved *resolved)
{
	static const struct paired_event nothing;
	const struct stream_event *source = resolved->event;

	pairing->now = max_u64(pairing->now, resolved->time);
	/* A process that may not be traced takes nothing from the others' pairs. */
	if (resolved->type == RESOLVED_LOST && !resolved_is_untraceable(resolved))
		pairing->last_loss = pairing->now;
	if (resolved->type != RESOLVED_SAMPLE || !source || !resolved->sample)
		return &nothing;
	if (!(source->roles & pairing->role) &&
	    !(pairing->also && text_after(source->name, pairing->also)))
		return &nothing;

	union map_value *slot = map_slot(&pairing->events, source->index, 0);

	if (!slot->pointer)
		slot->pointer = load(pairing, source);
	return slot->pointer;
}

void pairing_see(struct pairing *pairing, const struct perf_event_header *record,
		 const struct record_origin *origin)
{
	if (record->type == RECORD_CLOCK &&
	    (!pairing->start_time || (record->misc & CLOCK_MISC_DELAY_OVER)))
		pairing->start_time = origin->time;
	if (record->type != RECORD_NAME)
		pairing->now = max_u64(pairing->now, origin->time);
}

static void free_event(void *value)
{
	struct paired_event *event = value;

	tracepoint_format_free(event->format);
	free(event);
}

void pairing_free(struct pairing *pairing)
{
	map_free_values(&pairing->events, free_event);
}

static bool is_tracepoint_handler(const struct frame *frame)
{
	const char *name = frame->function->name;

	return frame->kernel && name &&
	       (text_after(name, "perf_trace_") || text_after(name, "__traceiter_"));
}

struct stack pairing_keep_stack(struct pairing *pairing, const struct resolved *resolved)
{
	struct stack stack = resolved->stack;

	if (!(resolved->sample->type & PERF_SAMPLE_CALLCHAIN))
		return (struct stack){ 0 };
	for (; stack.count > 1 && is_tracepoint_handler(stack.frames[0]); stack.count--)
		stack.frames++;
	return stage_keep_stack(pairing->host, stack);
}

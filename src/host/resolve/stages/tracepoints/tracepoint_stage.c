/* Gives the samples of tracepoints their fields, and their text. */
#include "host/resolve/session/stage.h"
#include "host/resolve/session/trigger_events.h"
#include "host/resolve/stages/tracepoints/tracepoint_text.h"

/* An event's format is loaded when its first sample comes. */
struct event_format {
	bool loaded;
	bool printable;
	struct tracepoint_format *format;
};

struct tracepoint_state {
	struct stage_host *host;
	struct tracepoint_printer *printer; /* NULL until text is needed */
	VECTOR(struct value) values;
	struct event_format events[MAX_EVENTS];
};

static void *create(struct stage_host *host)
{
	if (!(host->needs & (NEEDS_FIELDS | NEEDS_FIELDS_TEXT | NEEDS_TRIGGER)))
		return NULL;

	struct tracepoint_state *state = HEAP_NEW(struct tracepoint_state);

	state->host = host;
	return state;
}

static void destroy(void *context)
{
	struct tracepoint_state *state = context;

	for (size_t i = 0; i < MAX_EVENTS; i++)
		tracepoint_format_free(state->events[i].format);
	tracepoint_printer_free(state->printer);
	free(state->values.items);
	free(state);
}

static const char *name_kernel_code(void *context, uint64_t *address)
{
	struct code_address code = { .address = *address, .kernel = true };
	const struct frame *frame = stage_frame(context, NULL, code);

	if (!frame->function->name || frame->inlined)
		return NULL;
	*address -= frame->symbol_offset;
	return frame->function->name;
}

/* A trigger's story has its fields, whatever the output needs of other events. */
static unsigned needs_of(const struct stage_host *host, const struct stream_event *event)
{
	if ((host->needs & NEEDS_TRIGGER) && event_is_trigger(host->catalog, event))
		return NEEDS_FIELDS_TEXT;
	return host->needs & (NEEDS_FIELDS | NEEDS_FIELDS_TEXT);
}

static const struct event_format *load_event(struct tracepoint_state *state,
					     const struct stream_event *event)
{
	struct stage_host *host = state->host;
	struct event_format *known = &state->events[event->index];

	if (known->loaded)
		return known;
	known->loaded = true;
	known->format = tracepoint_format_load(host->catalog, event);
	if (!known->format) {
		notify(host->notifier, "%s has no readable format, so its fields are left out",
		       event->name);
	} else if (needs_of(host, event) & NEEDS_FIELDS_TEXT) {
		if (!state->printer)
			state->printer = tracepoint_printer_create(name_kernel_code, host);
		known->printable =
			tracepoint_printer_prepare(state->printer, host->catalog, known->format);
	}
	return known;
}

static int take(void *context, const struct resolved *resolved, struct error *err)
{
	struct tracepoint_state *state = context;
	const struct stream_event *event = resolved->event;

	if (resolved->type != RESOLVED_SAMPLE || !event || !resolved->sample ||
	    event->attr.type != PERF_TYPE_TRACEPOINT ||
	    !event_is_given_out(event, state->host->needs) || !resolved->sample->raw.size ||
	    !needs_of(state->host, event))
		return stage_emit(state->host, resolved, err);

	const struct event_format *known = load_event(state, event);
	struct tracepoint_format *format = known->format;
	struct bytes raw = resolved->sample->raw;
	struct resolved decoded = *resolved;

	state->values.count = 0;
	for (size_t i = 0; format && i < format->fields.count; i++)
		*VECTOR_ADD(&state->values) = tracepoint_value(&format->fields.items[i], raw);
	decoded.fields = (struct values){ state->values.items, state->values.count };
	if (known->printable)
		decoded.fields_text = tracepoint_print(state->printer, format, raw);
	return stage_emit(state->host, &decoded, err);
}

const struct stage tracepoint_stage = { .create = create, .destroy = destroy, .take = take };

/*
 * A return's stack starts in the caller. A probe on a return instruction fires one step earlier, so
 * this takes that step.
 */
#include "format/return_probe.h"
#include "host/resolve/session/stage.h"
#include "host/resolve/stages/tracepoints/tracepoint_format.h"

struct return_event {
	bool loaded;
	bool in_frame;
	struct tracepoint_field address; /* its size is 0 for every other kind of event */
};

struct return_state {
	struct stage_host *host;
	VECTOR(const struct frame *) frames;
	struct return_event events[MAX_EVENTS];
};

static void *create(struct stage_host *host)
{
	struct return_state *state = HEAP_NEW(struct return_state);

	state->host = host;
	return state;
}

static void destroy(void *context)
{
	struct return_state *state = context;

	free(state->frames.items);
	free(state);
}

/* NULL for an event that is on no return instruction. */
static const struct return_event *return_event_of(struct return_state *state,
						  const struct stream_event *event)
{
	struct return_event *known = &state->events[event->index];

	if (!known->loaded && strstr(event->name, "probe:")) {
		struct tracepoint_format *format =
			tracepoint_format_load(state->host->catalog, event);
		const struct tracepoint_field *field =
			tracepoint_field_find(format, RETURN_ADDRESS_FIELD_IN_FRAME);

		known->in_frame = field;
		if (!field)
			field = tracepoint_field_find(format, RETURN_ADDRESS_FIELD);
		if (field && field->size <= sizeof(uint64_t))
			known->address =
				(struct tracepoint_field){ .type = VALUE_HEX,
							   .offset = field->offset,
							   .size = field->size,
							   .big_endian = field->big_endian };
		tracepoint_format_free(format);
	}
	known->loaded = true;
	return known->address.size ? known : NULL;
}

static void add_frames(struct return_state *state, struct stack stack)
{
	for (size_t i = 0; i < stack.count; i++)
		*VECTOR_ADD(&state->frames) = stack.frames[i];
}

static int take(void *context, const struct resolved *resolved, struct error *err)
{
	struct return_state *state = context;
	bool is_sample = resolved->type == RESOLVED_SAMPLE && resolved->event && resolved->sample;
	const struct return_event *event =
		is_sample && resolved->arch ? return_event_of(state, resolved->event) : NULL;

	if (!event || !resolved->stack.count)
		return stage_emit(state->host, resolved, err);

	struct code_address caller = { .address = tracepoint_number(&event->address,
								    resolved->sample->raw) &
						  resolved->arch->code_address_mask,
				       .after_call = true };
	struct sample sample = *resolved->sample;
	struct resolved returned = *resolved;
	size_t own = 1;

	while (own < resolved->stack.count && resolved->stack.frames[own - 1]->inlined)
		own++;
	returned.stack.frames += own;
	returned.stack.count -= own;
	returned.locals = resolved->locals ? resolved->locals + own : NULL;
	/* A dump leads to the caller. Frame pointers skip it once the function's frame is gone. */
	if (!returned.stack.count || (!sample.stack.size && !event->in_frame)) {
		state->frames.count = 0;
		add_frames(state,
			   stage_stack(state->host, resolved->thread, &caller, 1, STACK_END_NONE));
		add_frames(state, returned.stack);
		returned.stack.frames = state->frames.items;
		returned.stack.count = state->frames.count;
		returned.locals = NULL;
	}
	sample.ip = returned.stack.frames[0]->address;
	returned.sample = &sample;
	return stage_emit(state->host, &returned, err);
}

const struct stage return_stage = { .create = create, .destroy = destroy, .take = take };

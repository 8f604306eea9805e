/* --locals: reads each frame's variables out of the registers and the dump. */
#include "base/string_pool.h"
#include "base/text.h"
#include "host/resolve/session/stage.h"
#include "host/resolve/stages/variables/frame_view.h"
#include "host/resolve/stages/variables/integer.h"
#include "host/resolve/stages/variables/scopes.h"
#include "host/resolve/stages/variables/types.h"

/* These limits are for each variable. */
#define MAX_PARTS 64
#define MAX_NESTING 6
#define MAX_ELEMENTS 16
#define LONGEST_TEXT 256

struct locals_state {
	struct stage_host *host;
	struct string_pool names;
	struct map variables;	     /* a frame's id to its struct die_list */
	VECTOR(struct value) values; /* of all frames, the outermost first */
	VECTOR(struct values) by_frame;
};

/* The variable that is being taken apart. */
struct variable_reading {
	struct locals_state *state;
	const struct frame_view *frame;
	struct location location;
	unsigned parts;
	char name[256];
};

static void *create(struct stage_host *host)
{
	if (!host->options->locals)
		return NULL;

	struct locals_state *state = HEAP_NEW(struct locals_state);

	state->host = host;
	return state;
}

static void free_variables(void *list)
{
	free(((struct die_list *)list)->dies.items);
	free(list);
}

static void destroy(void *context)
{
	struct locals_state *state = context;

	map_free_values(&state->variables, free_variables);
	string_pool_free(&state->names);
	free(state->values.items);
	free(state->by_frame.items);
	free(state);
}

static uint64_t as_double(uint64_t bits, size_t size)
{
	float narrow;

	if (size == sizeof(narrow)) {
		memcpy(&narrow, &(uint32_t){ (uint32_t)bits }, sizeof(narrow));
		memcpy(&bits, &(double){ narrow }, sizeof(bits));
	}
	return bits;
}

static void add_value(struct variable_reading *reading, const struct type_member *part)
{
	const struct type *type = &part->type;
	bool big_endian = reading->frame->view.arch->big_endian;
	uint64_t size = part->width ? bit_field_size(part->shift, part->width) : type->size;
	uint64_t room;
	struct bytes bytes = frame_view_bytes(reading->frame, &reading->location, part->offset,
					      min_u64(size, LONGEST_TEXT), &room);
	struct value value = { .type = type->kind == TYPE_SIGNED     ? VALUE_SIGNED
				       : type->kind == TYPE_UNSIGNED ? VALUE_UNSIGNED
								     : VALUE_HEX };

	if (!bytes.size || type->kind == TYPE_UNKNOWN ||
	    (type->kind == TYPE_ARRAY && bytes.data == (const uint8_t *)&room))
		return;

	uint64_t number = integer_of(bytes, big_endian);

	if (type->kind == TYPE_ARRAY) {
		value.type = VALUE_TEXT;
		value.bytes =
			(struct bytes){ bytes.data, strnlen((const char *)bytes.data, bytes.size) };
	} else if (size > sizeof(room)) {
		value = (struct value){ .type = VALUE_BYTES, .bytes = bytes };
	} else if (type->kind == TYPE_REAL && size >= sizeof(float)) {
		value = (struct value){ .type = VALUE_REAL,
					.number = as_double(number, bytes.size) };
	} else {
		unsigned bits = 8 * (unsigned)size, width = part->width ? part->width : bits;

		value.number = integer_in(number, bits_below(part->shift, width, bits, big_endian),
					  width, type->kind == TYPE_SIGNED);
	}
	value.name = string_pool_add(&reading->state->names, reading->name);
	*VECTOR_ADD(&reading->state->values) = value;
}

/* A struct or an array gives a value for each part, such as "point.x" or "items[2]". */
static void add_parts(struct variable_reading *reading, const struct type_member *whole,
		      unsigned nesting)
{
	size_t length = strlen(reading->name);
	char *end = reading->name + length;
	size_t room = sizeof(reading->name) - length;
	struct type_member part = { 0 };

	if (nesting > MAX_NESTING || reading->parts++ > MAX_PARTS)
		return;
	if (whole->type.kind == TYPE_ARRAY)
		part.type = type_inner(&whole->type);
	if (whole->type.kind == TYPE_RECORD) {
		while (type_next_member(&whole->type, &part)) {
			text_format(end, room, "%s%s", part.name ? "." : "",
				    part.name ? part.name : "");
			part.offset += whole->offset;
			add_parts(reading, &part, nesting + 1);
		}
	} else if (whole->type.kind == TYPE_ARRAY && !part.type.is_char) {
		for (unsigned i = 0; i < min_u64(whole->type.count, MAX_ELEMENTS); i++) {
			text_format(end, room, "[%u]", i);
			part.offset = whole->offset + i * part.type.size;
			add_parts(reading, &part, nesting + 1);
		}
	} else {
		add_value(reading, whole);
	}
}

static bool is_hidden(const struct die_list *variables, size_t index)
{
	const char *name = dwarf_diename(&variables->dies.items[index]);

	while (++index < variables->dies.count) {
		if (text_equal(dwarf_diename(&variables->dies.items[index]), name))
			return true;
	}
	return false;
}

/* `depth` counts the inlined functions from the one that holds them all. */
static struct die_list *find_variables(struct frame_view *frame, size_t depth)
{
	struct die_list *variables = HEAP_NEW(struct die_list);
	size_t scopes = 0, kept = 0;

	if (!frame_view_open(frame, frame->index))
		return variables;

	struct scope *all = frame->function->scopes.items;
	uint32_t scope = debug_function_scope_at(frame->function, frame->view.address);

	for (uint32_t at = scope; at; at = all[at].parent)
		scopes++;
	for (; scopes > depth; scopes--)
		scope = all[scope].parent;
	scope_add_variables(&all[scope].die, frame->view.address, variables);
	for (size_t i = 0; i < variables->dies.count; i++) {
		if (!is_hidden(variables, i))
			variables->dies.items[kept++] = variables->dies.items[i];
	}
	variables->dies.count = kept;
	return variables;
}

static void read_frame(struct locals_state *state, struct frame_view *frame, uint32_t id,
		       size_t depth)
{
	union map_value *known = map_slot(&state->variables, id, 0);
	struct variable_reading reading = { .state = state, .frame = frame };

	if (!known->pointer)
		known->pointer = find_variables(frame, depth);

	const struct die_list *variables = known->pointer;

	for (size_t i = 0; i < variables->dies.count; i++) {
		Dwarf_Die *variable = &variables->dies.items[i];

		if (locate_variable(&frame->view, variable, &reading.location) != LOCATION_FOUND)
			continue;
		reading.parts = 0;
		text_copy(reading.name, sizeof(reading.name), dwarf_diename(variable));
		add_parts(&reading, &(struct type_member){ .type = type_of(variable) }, 0);
	}
}

/*
 * Matches named frames with unwound ones from the outermost inward. Both lists end alike, but the
 * named one also has the inlined functions.
 */
static void read_stack(struct locals_state *state, const struct stack *stack,
		       struct frame_view *frame)
{
	size_t index = frame->stack->count, depth = 0;
	bool usable = false;

	for (size_t i = stack->count; i-- && (index || stack->frames[i]->inlined);) {
		const struct frame *named = stack->frames[i];
		size_t before = state->values.count;

		depth = named->inlined ? depth + 1 : 0;
		if (!named->inlined)
			usable = frame_view_open(frame, --index) &&
				 frame->stack->frames[index].address == named->address;
		if (usable)
			read_frame(state, frame, named->id, depth);
		state->by_frame.items[i].count = state->values.count - before;
	}
}

/* A word that the recorder left out reads as a constant, which would pass for a value. */
static int refuse_sieved(const struct catalog *catalog, struct error *err)
{
	return fail(err,
		    "--locals: the recording has only the stack words that unwinding needs\n"
		    "record with --stack-data%s",
		    catalog_property(catalog, PROPERTY_SCRUBBED) ? ", and without --scrub" : "");
}

static int take(void *context, const struct resolved *resolved, struct error *err)
{
	struct locals_state *state = context;
	const struct stack *stack = &resolved->stack;
	struct frame_view frame = { .view.arch = resolved->arch,
				    .stack = stage_unwound(state->host, stack) };
	struct resolved with_locals = *resolved;

	if (resolved->type == RESOLVED_SAMPLE && !catalog_has_stack_data(state->host->catalog))
		return refuse_sieved(state->host->catalog, err);
	if (resolved->type != RESOLVED_SAMPLE || !frame.stack || !resolved->arch ||
	    !resolved->sample || !resolved->event || !(resolved->event->roles & ROLE_SAMPLED) ||
	    !sample_register(&resolved->sample->user, resolved->arch->sp, &frame.dump_start))
		return stage_emit(state->host, resolved, err);
	frame.dump = resolved->sample->stack;
	state->values.count = 0;
	VECTOR_RESERVE(&state->values, 1);
	VECTOR_RESERVE(&state->by_frame, stack->count);
	memset(state->by_frame.items, 0, stack->count * sizeof(*state->by_frame.items));
	read_stack(state, stack, &frame);
	for (size_t i = stack->count, first = 0; i--; first += state->by_frame.items[i].count)
		state->by_frame.items[i].items = state->values.items + first;
	with_locals.locals = state->by_frame.items;
	return stage_emit(state->host, &with_locals, err);
}

const struct stage locals_stage = {
	.create = create,
	.destroy = destroy,
	.take = take,
};

/* Takes fetched values and SDT arguments out of samples' raw data. */
#include "format/fetch_layout.h"
#include "host/resolve/session/stage.h"
#include "host/resolve/stages/variables/integer.h"

struct fetch_layout {
	enum fetch_event event;
	bool big_endian; /* all of the raw data is, with what the recorder appended */
	size_t count;
	struct fetch_item items[FETCH_MAX_ITEMS];
};

struct fetch_stage_state {
	struct stage_host *host;
	struct fetch_layout *layouts[MAX_EVENTS];
};

static void *create(struct stage_host *host)
{
	if (!(host->needs & (NEEDS_FIELDS | NEEDS_FIELDS_TEXT)))
		return NULL;

	struct fetch_stage_state *state = HEAP_NEW(struct fetch_stage_state);

	state->host = host;
	return state;
}

static void destroy(void *context)
{
	struct fetch_stage_state *state = context;

	for (size_t i = 0; i < MAX_EVENTS; i++)
		free(state->layouts[i]);
	free(state);
}

static bool parse_layout(const struct stream_blob *blob, struct fetch_layout *layout)
{
	struct cursor in = cursor_over(blob->data.items, blob->data.count);

	if (cursor_u8(&in) != FETCH_LAYOUT_VERSION)
		return false;
	layout->event = cursor_u8(&in);
	while (in.left && layout->count < FETCH_MAX_ITEMS)
		fetch_item_parse(&in, &layout->items[layout->count++]);
	return !cursor_overran(&in);
}

/* NULL for an event that fetches nothing. */
static const struct fetch_layout *layout_of(struct fetch_stage_state *state,
					    const struct stream_event *event)
{
	struct fetch_layout **layout = &state->layouts[event->index];
	const struct stream_blob *blob =
		*layout ? NULL
			: catalog_blob(state->host->catalog, BLOB_FETCH_LAYOUT, event->index, NULL);

	if (blob && !parse_layout(blob, *layout = HEAP_NEW(struct fetch_layout))) {
		(*layout)->count = 0;
		notify(state->host->notifier,
		       "cannot tell what %s fetched: its description is damaged or too new",
		       event->name);
	}
	if (blob)
		(*layout)->big_endian = state->host->catalog->big_endian;
	return *layout;
}

/* Gives no data for a range that lies outside `raw`. */
static struct bytes bytes_at(struct bytes raw, size_t offset, size_t size)
{
	struct cursor in = cursor_over(raw.data, raw.size);

	cursor_take(&in, offset);
	return cursor_overran(&in) ? (struct bytes){ 0 } : cursor_bytes(&in, size);
}

/* A probe's string field holds where its text is, and the size of that. */
static struct bytes string_at(const struct fetch_layout *layout, struct bytes raw, size_t field)
{
	struct cursor in = cursor_in_order(raw.data, raw.size, layout->big_endian);

	cursor_take(&in, field);

	uint32_t place = cursor_u32(&in);

	return bytes_at(raw, place & UINT16_MAX, place >> 16);
}

/*
 * The kernel gives a string that it cannot read no size. Where a pointer on the way failed, some
 * kernels leave it all the room that is left instead, and start the next string in the same place.
 */
static struct bytes probe_string(const struct fetch_layout *layout, struct bytes raw, size_t field)
{
	struct bytes text = string_at(layout, raw, field);

	for (const struct fetch_item *item = layout->items; item < layout->items + layout->count;
	     item++) {
		bool is_string = item->source == SOURCE_PROBE && item->kind == FETCH_STRING;
		const size_t others[] = { is_string ? item->offset : 0, item->witness,
					  item->pointer_witness };

		for (size_t i = 0; i < COUNT_OF(others); i++) {
			if (others[i] > field &&
			    string_at(layout, raw, others[i]).data == text.data)
				return (struct bytes){ 0 };
		}
	}
	return text.size ? (struct bytes){ text.data, strnlen((const char *)text.data, text.size) }
			 : (struct bytes){ 0 };
}

/* A failed read of user memory gives zeros from the first byte that could not be read. */
static bool cannot_be_failed_read(const struct fetch_item *item, struct bytes value)
{
	for (size_t i = item->kind == FETCH_BYTES ? value.size - 1 : 0; i < value.size; i++) {
		if (value.data[i])
			return true;
	}
	return false;
}

static struct bytes probe_value(const struct fetch_layout *layout, const struct fetch_item *item,
				struct bytes raw)
{
	if (item->kind == FETCH_STRING)
		return probe_string(layout, raw, item->offset);

	struct bytes value = bytes_at(raw, item->offset, item->size);

	if (!item->witness || probe_string(layout, raw, item->witness).data)
		return value;
	/*
	 * The value may be good though its witness failed: a witness, being a string, also fails
	 * where no NUL follows the value soon enough.
	 */
	if (layout->event == FETCH_AT_UPROBE && cannot_be_failed_read(item, value) &&
	    (!item->pointer_witness || probe_string(layout, raw, item->pointer_witness).data))
		return value;
	return (struct bytes){ 0 };
}

static struct cursor appended_values(const struct fetch_layout *layout, struct bytes raw)
{
	struct cursor in = cursor_in_order(raw.data, raw.size, layout->big_endian);
	struct cursor end = in;

	cursor_take(&end, raw.size - sizeof(uint32_t));
	cursor_take(&in, cursor_u32(&end));
	return in;
}

static struct bytes next_appended(struct cursor *in)
{
	uint16_t size = cursor_u16(in);

	return size == FETCH_FAILED || cursor_overran(in) ? (struct bytes){ 0 }
							  : cursor_bytes(in, size);
}

static struct value value_of(const struct fetch_item *item, struct bytes bytes, bool big_endian)
{
	static const enum value_type types[] = {
		[FETCH_HEX] = VALUE_HEX,       [FETCH_UNSIGNED] = VALUE_UNSIGNED,
		[FETCH_SIGNED] = VALUE_SIGNED, [FETCH_STRING] = VALUE_TEXT,
		[FETCH_BYTES] = VALUE_BYTES,
	};
	struct value value = { .name = item->name, .type = types[item->kind] };

	if (!bytes.data)
		value.type = VALUE_NULL;
	else if (item->kind >= FETCH_STRING)
		value.bytes = bytes;
	else
		value.number = integer_in(integer_of(bytes, big_endian), item->shift,
					  item->width ? item->width : 8u * item->size,
					  item->kind == FETCH_SIGNED);
	return value;
}

static int take(void *context, const struct resolved *resolved, struct error *err)
{
	struct fetch_stage_state *state = context;
	bool is_sample = resolved->type == RESOLVED_SAMPLE && resolved->event && resolved->sample;
	const struct fetch_layout *layout = is_sample ? layout_of(state, resolved->event) : NULL;

	if (!layout)
		return stage_emit(state->host, resolved, err);

	struct value fields[FETCH_MAX_ITEMS], fetched[FETCH_MAX_ITEMS];
	struct bytes raw = resolved->sample->raw;
	struct cursor appended = appended_values(layout, raw);
	struct resolved decoded = *resolved;
	size_t field_count = 0, fetched_count = 0;

	for (const struct fetch_item *item = layout->items; item < layout->items + layout->count;
	     item++) {
		struct bytes bytes = { 0 };

		if (item->source == SOURCE_CONSTANT)
			bytes = (struct bytes){ (const uint8_t *)&item->constant,
						sizeof(uint64_t) };
		else if (item->source == SOURCE_PROBE)
			bytes = probe_value(layout, item, raw);
		else if (item->source == SOURCE_APPENDED)
			bytes = next_appended(&appended);
		*(item->is_field ? &fields[field_count++] : &fetched[fetched_count++]) = value_of(
			item, bytes, layout->big_endian && item->source != SOURCE_CONSTANT);
	}
	decoded.fetched = (struct values){ fetched, fetched_count };
	/* A probe's own tracepoint fields are just these values and their witnesses. */
	if (layout->event != FETCH_AT_SAMPLE) {
		decoded.fields = (struct values){ fields, field_count };
		decoded.fields_text = NULL;
	}
	return stage_emit(state->host, &decoded, err);
}

const struct stage fetch_stage = { .create = create, .destroy = destroy, .take = take };

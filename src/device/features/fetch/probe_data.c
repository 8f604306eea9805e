#include "device/features/fetch/probe_data.h"

/* A string's field says where in the raw data its text is. It is one u32, with `start` lowest. */
struct string_field {
	uint16_t start;
	uint16_t size; /* with the NUL; 0 if it could not be read */
};

static struct string_field field_at(struct bytes raw, size_t offset)
{
	uint32_t word;

	memcpy(&word, raw.data + offset, sizeof(word));
	return (struct string_field){ (uint16_t)word, (uint16_t)(word >> 16) };
}

/*
 * The kernel gives a string that it cannot read no size. Where a pointer on the way failed, some
 * kernels leave it all the room that is left instead, and start the next string in the same place.
 */
static struct bytes string_at(const struct fetch_plan *plan, struct bytes raw, size_t offset)
{
	struct string_field field = field_at(raw, offset);
	size_t next = max_u64(offset + sizeof(field), plan->raw.witnesses);

	for (const struct fetch *fetch = plan->items; fetch < plan->items + plan->count; fetch++) {
		if (fetch->item.kind == FETCH_STRING && fetch->item.offset > offset)
			next = min_u64(next, fetch->item.offset);
	}
	if (!field.size || (size_t)field.start + field.size > raw.size ||
	    (next < plan->raw.end && field_at(raw, next).start == field.start))
		return (struct bytes){ 0 };

	/* An old kernel's size leaves the NUL out. */
	size_t room = raw.size - field.start;
	size_t length = strnlen((const char *)raw.data + field.start, room);
	bool ends = length <= field.size && length < room;

	return ends ? (struct bytes){ raw.data + field.start, length } : (struct bytes){ 0 };
}

static bool has_string(const struct fetch_plan *plan, struct bytes raw, size_t offset)
{
	return !offset || string_at(plan, raw, offset).data;
}

static bool is_zero(struct bytes value)
{
	while (value.size && !value.data[value.size - 1])
		value.size--;
	return !value.size;
}

/*
 * A good value's witness fails too, if it is too long or an earlier one took all the room. At a
 * uprobe the value itself may then tell: it has zeros from the first byte that could not be read.
 * It is left as it was if a pointer on the way failed.
 */
static bool vouches_for_itself(const struct fetch_plan *plan, const struct fetch *fetch,
			       struct bytes raw, struct bytes value, uint8_t last_byte)
{
	bool room_ran_out = !has_string(plan, raw, plan->raw.end - sizeof(struct string_field));

	if (plan->in_kernel || !has_string(plan, raw, fetch->item.pointer_witness))
		return false;
	if (fetch->item.kind == FETCH_BYTES)
		return last_byte && (*value.data || has_string(plan, raw, fetch->first_witness));
	return last_byte || (room_ran_out && !is_zero(value));
}

struct bytes probe_data_value(const struct fetch_plan *plan, const struct fetch *fetch,
			      struct bytes raw)
{
	const struct fetch_item *item = &fetch->item;

	if (item->kind == FETCH_STRING)
		return string_at(plan, raw, item->offset);

	struct bytes value = { raw.data + item->offset, item->size };
	uint8_t own_last_byte = value.data[value.size - 1];
	uint8_t last_byte = fetch->last_byte ? raw.data[fetch->last_byte] : own_last_byte;
	/* A number that starts in a bad page fails as a whole, though its last byte can be read. */
	bool good = (item->width || last_byte == own_last_byte) &&
		    ((has_string(plan, raw, item->witness) &&
		      has_string(plan, raw, fetch->first_witness)) ||
		     vouches_for_itself(plan, fetch, raw, value, last_byte));

	return good ? value : (struct bytes){ 0 };
}

static void put_string(struct builder *out, const struct fetch_plan *plan, size_t offset,
		       struct bytes text)
{
	/* For a reader that ignores the size, one that failed points to a NUL. */
	uint32_t field = plan->raw.end;

	if (text.data) {
		field = (uint32_t)(out->size | (text.size + 1) << 16);
		builder_put(out, text.data, text.size);
		builder_zeros(out, 1);
	}
	memcpy(out->data + offset, &field, sizeof(field));
}

void probe_data_build(struct builder *out, const struct fetch_plan *plan, struct bytes raw,
		      const struct bytes *values)
{
	builder_put(out, raw.data, plan->raw.start);
	builder_zeros(out, plan->raw.end - plan->raw.start + 1u);
	for (size_t at = plan->raw.witnesses; at < plan->raw.end; at += sizeof(struct string_field))
		put_string(out, plan, at, (struct bytes){ 0 });
	for (size_t i = 0; i < plan->count; i++) {
		const struct fetch_item *item = &plan->items[i].item;

		if (item->offset && item->kind == FETCH_STRING)
			put_string(out, plan, item->offset, values[i]);
		else if (item->offset && values[i].data)
			memcpy(out->data + item->offset, values[i].data, item->size);
		if (item->witness)
			put_string(out, plan, item->witness, (struct bytes){ values[i].data, 0 });
	}
}

#include "format/fetch_layout.h"

#include "base/text.h"

void fetch_item_build(struct builder *out, const struct fetch_item *item)
{
	const uint8_t bytes[] = { item->is_field, item->source, item->kind, item->shift,
				  item->width };
	const uint16_t places[] = { LITTLE_U16(item->size), LITTLE_U16(item->offset),
				    LITTLE_U16(item->witness), LITTLE_U16(item->pointer_witness) };

	builder_string(out, item->name);
	builder_put(out, bytes, sizeof(bytes));
	builder_put(out, places, sizeof(places));
	builder_u64(out, LITTLE_U64(item->constant));
}

void fetch_item_parse(struct cursor *in, struct fetch_item *item)
{
	text_copy(item->name, sizeof(item->name), cursor_string(in));
	item->is_field = cursor_u8(in);
	item->source = cursor_u8(in);
	item->kind = cursor_u8(in);
	item->shift = cursor_u8(in);
	item->width = cursor_u8(in);
	item->size = cursor_u16(in);
	item->offset = cursor_u16(in);
	item->witness = cursor_u16(in);
	item->pointer_witness = cursor_u16(in);
	item->constant = cursor_u64(in);
	if (item->kind > FETCH_BYTES ||
	    (item->kind < FETCH_STRING &&
	     (!item->size || item->size > 8 || item->shift + item->width > 8 * item->size ||
	      item->shift >= 64)))
		cursor_spoil(in);
}

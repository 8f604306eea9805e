#include "host/output/protobuf/protobuf.h"

#include "base/builder.h"
#include "host/output/common/safe_text.h"

#define VARINT_MAX_SIZE 10

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_SIZED = 2
};

static void append(struct protobuf *out, const void *data, size_t size)
{
	if (!size)
		return;
	VECTOR_RESERVE(&out->bytes, out->bytes.count + size);
	memcpy(out->bytes.items + out->bytes.count, data, size);
	out->bytes.count += size;
}

void protobuf_varint(struct protobuf *out, uint64_t value)
{
	VECTOR_RESERVE(&out->bytes, out->bytes.count + VARINT_MAX_SIZE);
	struct builder room = builder_over(out->bytes.items + out->bytes.count, VARINT_MAX_SIZE);

	builder_varint(&room, value);
	out->bytes.count += room.size;
}

static void put_tag(struct protobuf *out, unsigned field, enum wire_type type)
{
	protobuf_varint(out, field << 3 | type);
}

void protobuf_number(struct protobuf *out, unsigned field, uint64_t value)
{
	put_tag(out, field, WIRE_VARINT);
	protobuf_varint(out, value);
}

void protobuf_fixed64(struct protobuf *out, unsigned field, uint64_t value)
{
	put_tag(out, field, WIRE_FIXED64);
	append(out, &value, sizeof(value));
}

void protobuf_double(struct protobuf *out, unsigned field, double value)
{
	put_tag(out, field, WIRE_FIXED64);
	append(out, &value, sizeof(value));
}

void protobuf_bytes(struct protobuf *out, unsigned field, const void *data, size_t size)
{
	put_tag(out, field, WIRE_SIZED);
	protobuf_varint(out, size);
	append(out, data, size);
}

void protobuf_text(struct protobuf *out, unsigned field, const char *text)
{
	char *safe = safe_text(text);

	protobuf_bytes(out, field, safe, strlen(safe));
	free(safe);
}

size_t protobuf_begin(struct protobuf *out, unsigned field)
{
	put_tag(out, field, WIRE_SIZED);
	protobuf_varint(out, 0); /* one byte holds the size of most */
	return out->bytes.count;
}

void protobuf_end(struct protobuf *out, size_t start)
{
	size_t size = out->bytes.count - start;
	uint8_t room[VARINT_MAX_SIZE];
	struct builder prefix = builder_over(room, sizeof(room));

	builder_varint(&prefix, size);
	if (prefix.size > 1) {
		append(out, room, prefix.size - 1);
		memmove(out->bytes.items + start + prefix.size - 1, out->bytes.items + start, size);
	}
	memcpy(out->bytes.items + start - 1, room, prefix.size);
}

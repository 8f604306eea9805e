/* Writes the wire format of protocol buffers into memory. */
#ifndef HOST_OUTPUT_PROTOBUF_PROTOBUF_H
#define HOST_OUTPUT_PROTOBUF_PROTOBUF_H

#include "base/heap.h"

/* All zeros is an empty message; free(bytes.items) releases it. */
struct protobuf {
	VECTOR(uint8_t) bytes;
};

/* A bare number: an item of a packed list. */
void protobuf_varint(struct protobuf *out, uint64_t value);

/* For every kind of integer, enum and bool that is neither `fixed` nor `sint`. */
void protobuf_number(struct protobuf *out, unsigned field, uint64_t value);
void protobuf_fixed64(struct protobuf *out, unsigned field, uint64_t value);
void protobuf_double(struct protobuf *out, unsigned field, double value);
void protobuf_bytes(struct protobuf *out, unsigned field, const void *data, size_t size);

/* Untrusted text, as valid UTF-8 without control characters. */
void protobuf_text(struct protobuf *out, unsigned field, const char *text);

/* A nested message or a packed list. protobuf_end() takes what protobuf_begin() returned. */
size_t protobuf_begin(struct protobuf *out, unsigned field);
void protobuf_end(struct protobuf *out, size_t start);

#endif

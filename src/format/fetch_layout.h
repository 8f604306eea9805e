/*
 * BLOB_FETCH_LAYOUT: where an event's samples hold their fetched values, all in the raw data.
 *
 * It is a version byte, a byte of enum fetch_event, and the items: the members of
 * struct fetch_item in order, unaligned and little-endian, the name with its NUL.
 */
#ifndef FORMAT_FETCH_LAYOUT_H
#define FORMAT_FETCH_LAYOUT_H

#include "base/builder.h"
#include "base/cursor.h"

#define FETCH_LAYOUT_VERSION 1
#define FETCH_MAX_ITEMS 32
#define FETCH_NAME_SIZE 32

/*
 * What the recorder appends to a sample's raw data: for each such item a u16 size and that many
 * bytes, or FETCH_FAILED alone; then padding; and last a u32, the offset of the first item.
 * Like all raw data, these numbers have the target's byte order.
 */
#define FETCH_FAILED 0xffff

enum fetch_event {
	FETCH_AT_SAMPLE,
	FETCH_AT_UPROBE,
	FETCH_AT_KPROBE,
};

enum fetch_kind {
	FETCH_HEX,
	FETCH_UNSIGNED,
	FETCH_SIGNED,
	FETCH_STRING,
	FETCH_BYTES,
};

enum fetch_source {
	SOURCE_NONE,	 /* it cannot be known */
	SOURCE_CONSTANT, /* `constant` */
	SOURCE_PROBE,	 /* an argument of the kernel's probe, at `offset` */
	SOURCE_APPENDED,
};

/*
 * A probe does not tell when it fails to read a number: it gives 0 or an old value. It does tell
 * for a string. So a witness, the string that starts at the value's last byte, is fetched too.
 * The recorder stores only whether it could be read; recordings of 0.1.0 also have its text.
 */
struct fetch_item {
	char name[FETCH_NAME_SIZE];
	bool is_field; /* an SDT argument, and not something that the user asked for */
	uint8_t source;
	uint8_t kind;
	uint8_t shift; /* of a bit field */
	uint8_t width; /* of a bit field, or 0 */
	uint16_t size; /* in bytes; for a string, the most that the recorder appends */
	uint16_t offset;
	uint16_t witness;	  /* its offset, or 0 */
	uint16_t pointer_witness; /* the same for the pointer that led to the value */
	uint64_t constant;
};

#define FETCH_LAYOUT_MAX_SIZE (2 + FETCH_MAX_ITEMS * sizeof(struct fetch_item))

void fetch_item_build(struct builder *out, const struct fetch_item *item);
void fetch_item_parse(struct cursor *in, struct fetch_item *item);

#endif

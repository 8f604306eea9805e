/*
 * A recording as lines of text, for a link that is also a terminal. A line is base64 in braces.
 * Lines come in groups, and a group's last line can stand in for any one of the others.
 */
#ifndef FORMAT_CONTAINER_ARMOR_H
#define FORMAT_CONTAINER_ARMOR_H

#include "format/packer.h"

#define ARMOR_OPEN '{'
#define ARMOR_CLOSE '}'

/* A line's bytes: group << 4 | place, the data's size, the data, and a checksum of those. */
#define ARMOR_HEAD_SIZE 2
#define ARMOR_DATA_SIZE 52
#define ARMOR_CHECK_SIZE 3
#define ARMOR_LINE_BYTES (ARMOR_HEAD_SIZE + ARMOR_DATA_SIZE + ARMOR_CHECK_SIZE)
#define ARMOR_LINE_DIGITS (ARMOR_LINE_BYTES / 3 * 4)

/*
 * Places below this hold data. The line in this place is the exclusive or of their sizes and data.
 */
#define ARMOR_PARITY 15

extern const char armor_digits[65];

/* Start with zeros. */
struct armor {
	uint8_t group;
};

/* How much text that armor_write() makes of so many bytes. */
size_t armor_size(size_t size);

/* Writes whole groups, so that a reader needs nothing later to give all of `data` back. */
int armor_write(struct armor *armor, struct bytes data, struct chunk_sink *out, struct error *err);

#endif

#include "format/container/armor.h"

#include <string.h>

#include "format/container/checksum.h"

#define LINE_SIZE (ARMOR_LINE_DIGITS + sizeof("{}"))

const char armor_digits[65] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

size_t armor_size(size_t size)
{
	size_t lines = (size + ARMOR_DATA_SIZE - 1) / ARMOR_DATA_SIZE;

	return (lines + (lines + ARMOR_PARITY - 1) / ARMOR_PARITY) * LINE_SIZE;
}

/* Every line is full, so that a reader knows how much of a broken one to look for. */
static uint8_t *put_line(uint8_t *out, uint8_t *line, unsigned number)
{
	line[0] = (uint8_t)number;
	checksum_append(0, line, ARMOR_LINE_BYTES - ARMOR_CHECK_SIZE);
	*out++ = ARMOR_OPEN;
	for (size_t i = 0; i < ARMOR_LINE_BYTES; i += 3) {
		uint32_t bits = (uint32_t)(line[i] << 16 | line[i + 1] << 8 | line[i + 2]);

		for (int shift = 18; shift >= 0; shift -= 6)
			*out++ = (uint8_t)armor_digits[bits >> shift & 63];
	}
	*out++ = ARMOR_CLOSE;
	*out++ = '\n';
	return out;
}

int armor_write(struct armor *armor, struct bytes data, struct chunk_sink *out, struct error *err)
{
	while (data.size) {
		uint8_t text[(ARMOR_PARITY + 1) * LINE_SIZE];
		uint8_t parity[ARMOR_LINE_BYTES + CHECKSUM_SIZE] = { 0 };
		unsigned group = (unsigned)armor->group++ << 4;
		uint8_t *end = text;

		for (unsigned place = 0; place < ARMOR_PARITY && data.size; place++) {
			size_t size = min_size(data.size, ARMOR_DATA_SIZE);
			uint8_t line[sizeof(parity)] = { 0, (uint8_t)size };

			memcpy(line + ARMOR_HEAD_SIZE, data.data, size);
			data = (struct bytes){ data.data + size, data.size - size };
			for (size_t i = 0; i < ARMOR_LINE_BYTES; i++)
				parity[i] ^= line[i];
			end = put_line(end, line, group | place);
		}
		end = put_line(end, parity, group | ARMOR_PARITY);
		if (out->write(out, (struct bytes){ text, (size_t)(end - text) }, err) < 0)
			return -1;
	}
	return 0;
}

#include "base/packed/calls.h"

#define CALL 0xe8 /* with the lowest bit set, a jump; a distance of four bytes follows */
#define CALL_SIZE 5

/* Whether this can be the highest byte of a distance within the program. */
static bool is_near(uint8_t byte)
{
	return byte == 0 || byte == 0xff;
}

/*
 * The filter does not know where instructions start. An opcode that it has passed over within the
 * last three bytes has a distance that overlaps this one, and must still look far when that
 * changes.
 */
void calls_restore(void *code, size_t size)
{
	uint8_t *bytes = code;
	unsigned passed = 0; /* bit N stands for an opcode N bytes back */

	for (uint32_t at = 0; at + CALL_SIZE <= size; at++, passed = passed << 1 & 14) {
		if ((bytes[at] & ~1) != CALL)
			continue;

		unsigned back = passed == 8 ? 3 : passed / 2;

		if ((passed & (passed - 1)) || (passed && is_near(bytes[at + 4 - back])) ||
		    !is_near(bytes[at + 4])) {
			passed |= 1;
			continue;
		}

		uint32_t value;

		__builtin_memcpy(&value, bytes + at + 1, sizeof(value));
		value -= at + CALL_SIZE;
		if (passed && is_near((uint8_t)(value >> (24 - 8 * back))))
			value = (value ^ UINT32_MAX >> 8 * back) - (at + CALL_SIZE);
		value = (value & 0xffffff) | -(value & 0x1000000);
		__builtin_memcpy(bytes + at + 1, &value, sizeof(value));
		at += sizeof(value);
		passed = 0;
	}
}

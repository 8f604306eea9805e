/*
 * musl's memcpy() for x86_64 is a string instruction, which takes longer to start than a short copy
 * takes in all. Decoding makes mostly short ones, so the linker sends every call here.
 */
#include <stddef.h>
#include <stdint.h>

#define LONGEST_SHORT 512

void *musl_memcpy(void *to, const void *from, size_t size) __asm__("__real_memcpy");
void *chosen_memcpy(void *to, const void *from, size_t size) __asm__("__wrap_memcpy");

/* The first and the last `part` bytes, a constant, which may overlap. */
static inline __attribute__((always_inline)) void copy_ends(uint8_t *to, const uint8_t *from,
							    size_t size, size_t part)
{
	__builtin_memcpy(to, from, part);
	__builtin_memcpy(to + size - part, from + size - part, part);
}

void *chosen_memcpy(void *to, const void *from, size_t size)
{
	uint8_t *out = to;
	const uint8_t *in = from;

	if (size > LONGEST_SHORT)
		return musl_memcpy(to, from, size);
	for (; size > 64; size -= 32, out += 32, in += 32) {
		__builtin_memcpy(out, in, 32);
		__asm__("" : "+r"(out)); /* or the compiler makes this loop a call of memcpy() */
	}
	if (size >= 32)
		copy_ends(out, in, size, 32);
	else if (size >= 16)
		copy_ends(out, in, size, 16);
	else if (size >= 8)
		copy_ends(out, in, size, 8);
	else if (size >= 4)
		copy_ends(out, in, size, 4);
	else if (size >= 2)
		copy_ends(out, in, size, 2);
	else if (size)
		*out = *in;
	return to;
}

/* strtol() and its kin for device builds. musl's read through a FILE, in five times the bytes. */
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "base/common.h"

#define NO_DIGIT 36

static unsigned digit_of(char letter)
{
	if (isdigit((unsigned char)letter))
		return (unsigned)(letter - '0');
	return isalpha((unsigned char)letter) ? (unsigned)((letter | ' ') - 'a' + 10) : NO_DIGIT;
}

/*
 * `base` is 0, or 2 to 36. `most` is the largest value of the result's type, which the caller casts
 * the result to.
 */
static uint64_t scan(const char *text, char **end, unsigned base, uint64_t most, bool is_signed)
{
	const char *next = text;
	uint64_t value = 0;
	bool overflows = false;

	while (isspace((unsigned char)*next))
		next++;

	bool negative = *next == '-';

	next += negative || *next == '+';
	if ((!base || base == 16) && next[0] == '0' && (next[1] | ' ') == 'x' &&
	    digit_of(next[2]) < 16) {
		next += 2;
		base = 16;
	} else if (!base) {
		base = *next == '0' ? 8 : 10;
	}
	for (unsigned digit; (digit = digit_of(*next)) < base; text = ++next) {
		overflows |= __builtin_mul_overflow(value, base, &value);
		overflows |= __builtin_add_overflow(value, digit, &value);
	}
	if (end)
		*end = (char *)text;
	most += is_signed && negative; /* the bits of the type's least value */
	if (overflows || value > most) {
		errno = ERANGE;
		return most;
	}
	return negative ? -value : value;
}

unsigned long long strtoull(const char *text, char **end, int base)
{
	return scan(text, end, (unsigned)base, ULLONG_MAX, false);
}

long long strtoll(const char *text, char **end, int base)
{
	return (long long)scan(text, end, (unsigned)base, LLONG_MAX, true);
}

unsigned long strtoul(const char *text, char **end, int base)
{
	return (unsigned long)scan(text, end, (unsigned)base, ULONG_MAX, false);
}

long strtol(const char *text, char **end, int base)
{
	return (long)scan(text, end, (unsigned)base, LONG_MAX, true);
}

/*
 * The compiler's helpers for `double` and `float`, in integer code, for programs that run where
 * there is no floating-point unit. Those in Debian's libgcc for MIPS use that unit. Results are
 * IEEE 754's, rounded to nearest; no exception is raised, and a NaN loses its payload.
 */
#include <stdbool.h>
#include <stdint.h>

/* A finite number is mantissa * 2^(exponent - TOP). */
struct number {
	enum {
		ZERO,
		FINITE,
		INFINITE,
		NOT_A_NUMBER
	} kind;
	bool negative;
	int exponent;
	uint64_t mantissa; /* its highest bit is TOP; bit 0 is set if any lower one was dropped */
};

struct format {
	int fraction_bits, exponent_bits;
};

enum {
	TOP = 62
};

static const struct format double_format = { 52, 11 }, float_format = { 23, 8 };
static const struct number not_a_number = { .kind = NOT_A_NUMBER };

static uint64_t shift_down(uint64_t value, int count)
{
	return count > 63 ? value != 0 : value >> count | (value >> count << count != value);
}

static struct number normalized(bool negative, int exponent, uint64_t mantissa)
{
	if (!mantissa)
		return (struct number){ .kind = ZERO, .negative = negative };

	int excess = 63 - __builtin_clzll(mantissa) - TOP;

	mantissa = excess > 0 ? shift_down(mantissa, excess) : mantissa << -excess;
	return (struct number){ FINITE, negative, exponent + excess, mantissa };
}

static struct number unpack(uint64_t bits, struct format format)
{
	int highest = (1 << format.exponent_bits) - 1;
	int stored = (int)(bits >> format.fraction_bits) & highest;
	uint64_t one = 1ULL << format.fraction_bits, fraction = bits & (one - 1);
	bool negative = bits >> (format.fraction_bits + format.exponent_bits);

	if (stored == highest)
		return (struct number){ .kind = fraction ? NOT_A_NUMBER : INFINITE,
					.negative = negative };
	return normalized(negative,
			  (stored ? stored : 1) - highest / 2 + TOP - format.fraction_bits,
			  stored ? one | fraction : fraction);
}

static uint64_t pack(struct number number, struct format format)
{
	int highest = (1 << format.exponent_bits) - 1, stored = number.exponent + highest / 2;
	uint64_t sign = (uint64_t)number.negative << (format.fraction_bits + format.exponent_bits);
	uint64_t infinity = (uint64_t)highest << format.fraction_bits;

	if (number.kind == NOT_A_NUMBER)
		return infinity | ((1ULL << (format.fraction_bits - 1)) - 1);
	if (number.kind == ZERO)
		return sign;
	if (number.kind == INFINITE || stored >= highest)
		return sign | infinity;

	/* Two extra bits decide the rounding. The leading 1 and a carry add to the exponent. */
	int lacking = stored < 1 ? 1 - stored : 0;
	uint64_t kept = shift_down(number.mantissa, TOP - format.fraction_bits - 2 + lacking);

	kept = (kept + 1 + (kept >> 2 & 1)) >> 2;
	return sign | (((uint64_t)(stored + lacking - 1) << format.fraction_bits) + kept);
}

static struct number negated(struct number number)
{
	number.negative = !number.negative;
	return number;
}

static bool is_smaller(struct number a, struct number b)
{
	if (a.kind != FINITE || b.kind != FINITE)
		return a.kind < b.kind;
	return a.exponent != b.exponent ? a.exponent < b.exponent : a.mantissa < b.mantissa;
}

static struct number add(struct number a, struct number b)
{
	struct number large = is_smaller(a, b) ? b : a, small = is_smaller(a, b) ? a : b;
	bool opposed = a.negative != b.negative;

	if (small.kind == INFINITE && opposed)
		return not_a_number;
	if (large.kind > FINITE)
		return large;

	uint64_t part =
		small.kind ? shift_down(small.mantissa, large.exponent - small.exponent) : 0;
	uint64_t sum = opposed ? large.mantissa - part : large.mantissa + part;

	return normalized(large.negative && (sum || !opposed), large.exponent, sum);
}

static struct number multiply(struct number a, struct number b)
{
	struct number large = is_smaller(a, b) ? b : a;
	uint64_t product = 0;

	large.negative = a.negative != b.negative;
	if (large.kind > FINITE)
		return a.kind == ZERO || b.kind == ZERO ? not_a_number : large;
	for (int bit = 0; bit <= TOP; bit++)
		product = shift_down(product, 1) + (b.mantissa >> bit & 1 ? a.mantissa : 0);
	return normalized(large.negative, a.exponent + b.exponent, product);
}

static struct number divide(struct number a, struct number b)
{
	bool negative = a.negative != b.negative;
	uint64_t quotient = 0, rest = a.mantissa;

	if (a.kind == NOT_A_NUMBER || b.kind == NOT_A_NUMBER ||
	    (a.kind == b.kind && a.kind != FINITE))
		return not_a_number;
	if (a.kind != FINITE || b.kind != FINITE)
		return (struct number){ .kind = a.kind > b.kind ? INFINITE : ZERO,
					.negative = negative };
	for (int bit = TOP; bit >= 0; bit--, rest <<= 1) {
		if (rest >= b.mantissa) {
			rest -= b.mantissa;
			quotient |= 1ULL << bit;
		}
	}
	return normalized(negative, a.exponent - b.exponent, quotient | (rest != 0));
}

/* Returns -1, 0 or 1, or `unordered` if there is a NaN. */
static int compare(struct number a, struct number b, int unordered)
{
	if (a.kind == NOT_A_NUMBER || b.kind == NOT_A_NUMBER)
		return unordered;
	if (is_smaller(a, b))
		return b.negative ? 1 : -1;
	if (is_smaller(b, a) || (a.kind != ZERO && a.negative != b.negative))
		return a.negative ? -1 : 1;
	return 0;
}

static struct number from_signed(int64_t value)
{
	return normalized(value < 0, TOP, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

static uint64_t truncated(struct number number)
{
	if (number.kind == ZERO || number.exponent < 0)
		return 0;

	uint64_t size = number.kind != FINITE || number.exponent > 63
				? INT64_MAX
				: number.mantissa << 1 >> (63 - number.exponent);

	return number.negative ? -size : size;
}

/*
 * Defines the helpers of one type, which gcc's manual lists under "Routines for floating point
 * emulation". Without a floating-point unit, a number is passed like an integer of its size.
 */
/* clang-format off */
#define HELPER(type, name, parameters, result) type name parameters; type name parameters { return result; }
#define HELPERS(mode, bits, format) \
	HELPER(bits, __add##mode##3, (bits a, bits b), pack(add(unpack(a, format), unpack(b, format)), format)) \
	HELPER(bits, __sub##mode##3, (bits a, bits b), pack(add(unpack(a, format), negated(unpack(b, format))), format)) \
	HELPER(bits, __mul##mode##3, (bits a, bits b), pack(multiply(unpack(a, format), unpack(b, format)), format)) \
	HELPER(bits, __div##mode##3, (bits a, bits b), pack(divide(unpack(a, format), unpack(b, format)), format)) \
	HELPER(int, __eq##mode##2, (bits a, bits b), compare(unpack(a, format), unpack(b, format), 1)) \
	HELPER(int, __ne##mode##2, (bits a, bits b), __eq##mode##2(a, b)) \
	HELPER(int, __lt##mode##2, (bits a, bits b), __eq##mode##2(a, b)) \
	HELPER(int, __le##mode##2, (bits a, bits b), __eq##mode##2(a, b)) \
	HELPER(int, __gt##mode##2, (bits a, bits b), compare(unpack(a, format), unpack(b, format), -1)) \
	HELPER(int, __ge##mode##2, (bits a, bits b), __gt##mode##2(a, b)) \
	HELPER(int, __unord##mode##2, (bits a, bits b), __eq##mode##2(a, b) != __gt##mode##2(a, b)) \
	HELPER(bits, __floatsi##mode, (int32_t a), pack(from_signed(a), format)) \
	HELPER(bits, __floatdi##mode, (int64_t a), pack(from_signed(a), format)) \
	HELPER(bits, __floatunsi##mode, (uint32_t a), pack(from_signed(a), format)) \
	HELPER(bits, __floatundi##mode, (uint64_t a), pack(normalized(false, TOP, a), format)) \
	HELPER(uint32_t, __fix##mode##si, (bits a), truncated(unpack(a, format))) \
	HELPER(uint64_t, __fix##mode##di, (bits a), truncated(unpack(a, format))) \
	HELPER(uint32_t, __fixuns##mode##si, (bits a), truncated(unpack(a, format))) \
	HELPER(uint64_t, __fixuns##mode##di, (bits a), truncated(unpack(a, format)))

HELPERS(df, uint64_t, double_format)
HELPERS(sf, uint32_t, float_format)
HELPER(uint64_t, __extendsfdf2, (uint32_t a), pack(unpack(a, float_format), double_format))
HELPER(uint32_t, __truncdfsf2, (uint64_t a), pack(unpack(a, double_format), float_format))
/* clang-format on */

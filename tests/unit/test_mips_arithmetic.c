/* What stands in for libgcc on MIPS, against this machine's own instructions. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "base/compact/arithmetic.anymips.c"
#include "base/compact/division.anymips.c"
#include "base/compact/doubles.anymips.c"
/* NOLINTEND(bugprone-suspicious-include) */

#define ROUNDS 100000

/* Of any length, and often with long runs of equal bits, at which carries and ties happen. */
static uint64_t any_number(void)
{
	static uint64_t count;
	uint64_t choice = hash_u64(++count), value = hash_u64(choice);

	if (choice >> 8 & 1)
		value = (value & hash_u64(value) & hash_u64(~value)) << (choice >> 16 & 63);
	return (choice >> 9 & 1 ? ~value : value) >> (choice & 63);
}

static uint64_t bits_of(double number)
{
	uint64_t bits;

	memcpy(&bits, &number, sizeof(bits));
	return bits;
}

static double any_double(void)
{
	double size = (double)any_number() / (double)bit((unsigned)hash_u64(any_number()) % 64);

	return any_number() % 2 ? -size : size;
}

static void test_integer_operations_are_the_machines(void **state)
{
	(void)state;
	for (int i = 0; i < ROUNDS; i++) {
		uint64_t a = any_number(), b = any_number();
		int64_t signed_b = (int64_t)b == -1 ? 3 : (int64_t)b;
		int shift = i % 64;

		assert_int_equal(__ashldi3(a, shift), a << shift);
		assert_int_equal(__lshrdi3(a, shift), a >> shift);
		assert_int_equal(__ashrdi3((int64_t)~a, shift), (int64_t)~a >> shift);
		assert_int_equal(__bswapdi2(a), __builtin_bswap64(a));
		assert_int_equal(__popcountdi2(a), __builtin_popcountll(a));
		if (!b)
			continue;
		assert_int_equal(__ctzdi2(b), __builtin_ctzll(b));
		assert_int_equal(__udivdi3(a, b), a / b);
		assert_int_equal(__umoddi3(a, b), a % b);
		assert_int_equal(__divdi3((int64_t)~a, signed_b), (int64_t)~a / signed_b);
		assert_int_equal(__moddi3((int64_t)~a, signed_b), (int64_t)~a % signed_b);
	}
}

static void test_doubles_are_rounded_as_the_fpu_rounds_them(void **state)
{
	(void)state;
	for (int i = 0; i < ROUNDS; i++) {
		double a = any_double(), b = i % 16 ? any_double() : a;
		uint64_t x = bits_of(a), y = bits_of(b), whole = any_number();

		assert_int_equal(__adddf3(x, y), bits_of(a + b));
		assert_int_equal(__subdf3(x, y), bits_of(a - b));
		assert_int_equal(__muldf3(x, y), bits_of(a * b));
		assert_int_equal(__ledf2(x, y), (a > b) - (a < b));
		assert_int_equal(__floatundidf(whole), bits_of((double)whole));
		assert_int_equal(__floatsidf((int32_t)whole), bits_of((int32_t)whole));
		if (b != 0)
			assert_int_equal(__divdf3(x, y), bits_of(a / b));
		if (a >= 0 && a < 0x1p64)
			assert_int_equal(__fixunsdfdi(x), (uint64_t)a);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_integer_operations_are_the_machines),
		cmocka_unit_test(test_doubles_are_rounded_as_the_fpu_rounds_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

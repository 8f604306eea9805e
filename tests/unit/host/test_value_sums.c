/* Sums of values that a made-up perf.data cannot hold: reals, and fetches at a thinned clock. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#undef fail /* base/error.h has its own */

#include <math.h>

#include "host/output/common/value_sums.h"

#define CLOCK_PERIOD 1000000

static void add(struct value_sums *sums, uint32_t stack, uint64_t period, struct value value)
{
	struct stream_event clock = {
		.name = (char[]){ "cpu-clock" },
		.attr = { .type = PERF_TYPE_SOFTWARE, .freq = 1, .sample_freq = 1000 },
	};

	value.name = "load";
	value_sums_add(sums, "fetch.load",
		       &(struct resolved){ .event = &clock,
					   .period = period,
					   .base_period = CLOCK_PERIOD,
					   .fetched = { &value, 1 } },
		       stack);
}

static void add_real(struct value_sums *sums, uint32_t stack, double real)
{
	struct value value = { .type = VALUE_REAL };

	memcpy(&value.number, &real, sizeof(real));
	add(sums, stack, CLOCK_PERIOD, value);
}

static struct amount_text sum_of(const struct value_sums *sums, uint32_t stack)
{
	double unit = value_sums_unit(sums);

	return format_weight(value_sums_weight(sums, stack, unit), unit);
}

static void a_thinned_clock_sample_counts_for_those_left_out(void **state)
{
	struct value_sums sums = { 0 };

	(void)state;
	add(&sums, 0, CLOCK_PERIOD, (struct value){ .type = VALUE_UNSIGNED, .number = 7 });
	add(&sums, 1, 4 * CLOCK_PERIOD, (struct value){ .type = VALUE_UNSIGNED, .number = 7 });
	assert_string_equal(sum_of(&sums, 0).text, "7");
	assert_string_equal(sum_of(&sums, 1).text, "28");
	assert_int_equal(sums.repeated, 1);
	value_sums_free(&sums);
}

static void fractions_are_kept_and_what_is_no_share_is_counted(void **state)
{
	struct value_sums sums = { 0 };

	(void)state;
	add_real(&sums, 0, 0.25);
	add_real(&sums, 0, 0.125);
	add_real(&sums, 1, 3);
	add_real(&sums, 1, -0.5);
	add_real(&sums, 1, NAN);
	add_real(&sums, 1, INFINITY);
	assert_string_equal(sum_of(&sums, 0).text, "0.375");
	assert_string_equal(sum_of(&sums, 1).text, "3");
	assert_int_equal(sums.faults[FAULT_NEGATIVE], 1);
	assert_int_equal(sums.faults[FAULT_NOT_NUMBER], 2);
	value_sums_free(&sums);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_thinned_clock_sample_counts_for_those_left_out),
		cmocka_unit_test(fractions_are_kept_and_what_is_no_share_is_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

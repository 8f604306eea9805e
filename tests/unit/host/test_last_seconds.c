/* The spans before a trigger, for samples at times that no real run would give twice. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#undef fail /* base/error.h has its own */

#include "host/output/trigger/last_seconds.h"

#define START (100 * SECOND)
#define PERIOD (10 * MILLISECOND)

static struct stream_event clock_event = {
	.attr = { .type = PERF_TYPE_SOFTWARE, .freq = 1, .sample_freq = SECOND / PERIOD },
};
static struct function function = { .id = 1 };
static struct frame frame = { .function = &function };
static struct past_sample samples[STORY_SPAN / PERIOD];

/* For a process that works and pauses in turns, until the trigger. */
static size_t divide(uint64_t work, uint64_t pause, uint64_t length, struct busy_span *spans)
{
	struct trigger_story story = { .past_start = START, .past.samples.items = samples };

	story.trigger.record.time = START + length;
	for (uint64_t time = 0; time + PERIOD <= length; time += PERIOD) {
		if (time % (work + pause) < work)
			samples[story.past.samples.count++] =
				(struct past_sample){ .time = START + time + PERIOD,
						      .period = PERIOD,
						      .event = &clock_event,
						      .frame = &frame };
	}

	size_t count = last_seconds_divide(&story, spans);
	uint64_t time = START, sampled = 0;

	for (size_t i = 0; i < count; time = spans[i++].end) {
		assert_int_equal(spans[i].start, time);
		assert_true(spans[i].end > time);
		sampled += spans[i].samples;
	}
	assert_int_equal(time, START + length);
	assert_int_equal(sampled, story.past.samples.count);
	return count;
}

static void assert_all_or_nothing(const struct busy_span *spans, size_t count)
{
	for (const struct busy_span *span = spans; span < spans + count; span++)
		assert_int_equal(span->cpu_time, span->samples ? span->end - span->start : 0);
}

static void a_pause_has_its_true_length_after_any_work(void **state)
{
	struct busy_span spans[MOST_SPANS];

	(void)state;
	for (uint64_t work = PERIOD; work <= 9 * SECOND; work += PERIOD) {
		size_t count = divide(work, SECOND, work + SECOND, spans);

		assert_int_equal(spans[count - 1].start, START + work);
		assert_all_or_nothing(spans, count);
	}
}

static void each_long_pause_is_a_span(void **state)
{
	struct busy_span spans[MOST_SPANS];

	(void)state;
	assert_int_equal(divide(PERIOD, SECOND, 9 * (SECOND + PERIOD) + PERIOD, spans), 19);
	assert_all_or_nothing(spans, 19);
}

static void short_pauses_lower_the_share(void **state)
{
	struct busy_span spans[MOST_SPANS];

	(void)state;
	assert_int_equal(divide(3 * PERIOD, 7 * PERIOD, STORY_SPAN, spans), MOST_STEPS);
	for (size_t i = 0; i < MOST_STEPS; i++)
		assert_int_equal(spans[i].cpu_time, 300 * MILLISECOND);
}

static void a_process_that_never_ran_has_one_span(void **state)
{
	struct busy_span spans[MOST_SPANS];

	(void)state;
	assert_int_equal(divide(0, SECOND, 150 * MILLISECOND, spans), 1);
	assert_int_equal(divide(0, SECOND, STORY_SPAN, spans), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_pause_has_its_true_length_after_any_work),
		cmocka_unit_test(each_long_pause_is_a_span),
		cmocka_unit_test(short_pauses_lower_the_share),
		cmocka_unit_test(a_process_that_never_ran_has_one_span),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

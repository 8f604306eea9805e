#include <setjmp.h>
#include <stdarg.h>

#include "base/heap.h"
#include "device/recorder/thinning.h"

#undef fail
#include <cmocka.h>

#define PERIOD 1000
#define STRIDE 10
#define SAMPLES 40000

struct bench {
	struct thinning thinning;
	struct feed feed;
	struct event_spec spec;
	bool full;	     /* the feed has no room */
	uint64_t weights[2]; /* of what was stored, for two sides that the test tells apart */
	uint64_t stored;
};

static int set_up(void **state)
{
	struct bench *bench = *state = HEAP_NEW(struct bench);

	bench->spec.thinning = THIN_IF_ASKED | THIN_FOR_BACKLOG;
	bench->feed.stride = STRIDE;
	return 0;
}

static int tear_down(void **state)
{
	free(*state);
	return 0;
}

static void offer(struct bench *bench, unsigned side, uint32_t tid, uint64_t ip)
{
	struct sample sample = { .tid = tid, .ip = ip, .period = PERIOD };

	if (!thinning_keeps(&bench->thinning, &bench->feed, &bench->spec, &sample))
		return;
	if (bench->full) {
		thinning_take_back(&bench->thinning, &sample);
		return;
	}
	bench->weights[side] += sample.period;
	bench->stored++;
}

static void assert_weight(uint64_t weight, uint64_t samples, uint64_t tolerance)
{
	assert_in_range(weight, (samples - tolerance) * PERIOD, (samples + tolerance) * PERIOD);
}

static void test_each_thread_is_off_by_less_than_a_stride(void **state)
{
	struct bench *bench = *state;

	for (unsigned i = 0; i < SAMPLES; i++)
		offer(bench, i % 3 == 0, 100 + (i % 3 == 0), 0x1000);
	assert_weight(bench->weights[1], SAMPLES / 3, STRIDE);
	assert_weight(bench->weights[0], SAMPLES - SAMPLES / 3, STRIDE);
	assert_int_equal(bench->stored + bench->feed.shed, SAMPLES);
	assert_in_range(bench->stored, SAMPLES / STRIDE * 9 / 10, SAMPLES / STRIDE + 2);
}

static void test_rhythm_as_long_as_the_stride_is_not_aliased(void **state)
{
	struct bench *bench = *state;

	for (unsigned i = 0; i < SAMPLES; i++)
		offer(bench, i % STRIDE < STRIDE / 2, 100, 0x1000);
	assert_weight(bench->weights[0], SAMPLES / 2, SAMPLES / 40);
	assert_weight(bench->weights[1], SAMPLES / 2, SAMPLES / 40);
}

static void test_threads_that_exit_within_a_stride_keep_their_share(void **state)
{
	struct bench *bench = *state;

	for (unsigned i = 0; i < SAMPLES; i++)
		offer(bench, i % 2, i % 2 ? 1000 + i / 6 : 100, 0x1000);
	/* So many threads share lanes, which leaves their totals to chance. */
	assert_weight(bench->weights[0], SAMPLES / 2, SAMPLES / 100);
	assert_weight(bench->weights[1], SAMPLES / 2, SAMPLES / 100);
}

/* As the feed does it: each stored sample raises the backlog, and time lowers it. */
static void test_stride_that_answers_to_the_picks_takes_no_weight_away(void **state)
{
	struct bench *bench = *state;
	uint32_t backlog = 0, longest = 0;

	for (unsigned i = 0; i < SAMPLES; i++) {
		uint64_t stored = bench->stored;

		bench->feed.stride = 1u << backlog / 16;
		longest = max_size(longest, bench->feed.stride);
		offer(bench, 0, 100, 0x1000);
		backlog += bench->stored > stored ? 32 : -(backlog > 0);
	}
	assert_in_range(longest, 64, 2048);
	assert_weight(bench->weights[0], SAMPLES, longest);
}

static void test_stalls_of_the_output_leave_the_total_exact(void **state)
{
	struct bench *bench = *state;

	for (unsigned i = 0; i < SAMPLES; i++) {
		bench->feed.stride = i % 1000 < 173 ? 400 : 0;
		offer(bench, 0, 100, 0x1000);
	}
	assert_weight(bench->weights[0], SAMPLES, 0);
	assert_int_equal(bench->stored + bench->feed.shed, SAMPLES);
}

static void test_runs_of_a_past_stall_touch_neither_other_threads_nor_later_samples(void **state)
{
	struct bench *bench = *state;

	bench->feed.stride = 1000;
	for (unsigned i = 0; i < 8000; i++)
		offer(bench, 0, 100, 64 * i);
	for (unsigned i = 0; i < 8000; i++)
		offer(bench, 0, 101, 64 * i);
	bench->feed.stride = 0;
	for (unsigned i = 0; i < THINNING_CALM; i++)
		offer(bench, 1, 100 + THINNING_LANES, 64 * i);
	for (unsigned i = 0; i < 100; i++)
		offer(bench, 1, 101, 64 * i);
	assert_weight(bench->weights[1], THINNING_CALM + 100, 0);
}

static void test_weight_that_found_no_room_goes_to_its_own_function(void **state)
{
	struct bench *bench = *state;

	bench->feed.stride = 0;
	for (unsigned i = 0; i < 1000; i++) {
		bench->full = i < 500;
		offer(bench, 0, 100, 0x1000);
		bench->full = false;
		offer(bench, 1, 100, 0x1100);
	}
	assert_weight(bench->weights[0], 1000, 0);
	assert_weight(bench->weights[1], 1000, 0);
}

static void test_thread_does_not_pay_for_another(void **state)
{
	struct bench *bench = *state;

	bench->feed.stride = 0;
	bench->full = true;
	offer(bench, 0, 100, 0x1000);
	bench->full = false;
	for (uint32_t tid = 101; tid < 1101; tid++)
		offer(bench, 1, tid, 0x1000);
	assert_weight(bench->weights[1], 1000, 0);
}

static void test_ring_s_loss_is_shared_as_the_samples_before_it_were(void **state)
{
	struct bench *bench = *state;

	bench->feed.stride = 0;
	for (unsigned i = 0; i < 1000; i++)
		offer(bench, i % 4 == 0, 100 + (i % 4 == 0), 0x1000);
	bench->thinning.missed = 200;
	bench->thinning.engaged = true;
	for (unsigned i = 0; i < 100; i++)
		offer(bench, i % 2, 100 + i % 2, 0x1000);
	assert_weight(bench->weights[0], 750 + 150 + 50, 0);
	assert_weight(bench->weights[1], 250 + 50 + 50, 0);
}

static void test_traced_events_are_all_kept(void **state)
{
	struct bench *bench = *state;

	bench->spec.thinning = 0;
	bench->thinning.asked_stride = bench->thinning.cpu_stride = STRIDE;
	for (unsigned i = 0; i < 1000; i++)
		offer(bench, 0, 100, 0x1000);
	assert_int_equal(bench->stored, 1000);
	assert_weight(bench->weights[0], 1000, 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_each_thread_is_off_by_less_than_a_stride),
		TEST(test_rhythm_as_long_as_the_stride_is_not_aliased),
		TEST(test_threads_that_exit_within_a_stride_keep_their_share),
		TEST(test_stride_that_answers_to_the_picks_takes_no_weight_away),
		TEST(test_stalls_of_the_output_leave_the_total_exact),
		TEST(test_runs_of_a_past_stall_touch_neither_other_threads_nor_later_samples),
		TEST(test_weight_that_found_no_room_goes_to_its_own_function),
		TEST(test_thread_does_not_pay_for_another),
		TEST(test_ring_s_loss_is_shared_as_the_samples_before_it_were),
		TEST(test_traced_events_are_all_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

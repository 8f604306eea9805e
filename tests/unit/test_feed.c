#include <setjmp.h>
#include <stdarg.h>

#include "base/clock.h"
#include "support/output_rig.h"

#undef fail
#include <cmocka.h>

/* Five times what the queue holds. */
#define FLOOD 500

static struct output_rig *start_stalled(bool live)
{
	struct output_rig *rig = rig_create();

	rig->destination.live = live;
	pthread_mutex_lock(&rig->gate);
	rig_start(rig);
	return rig;
}

static void flood(struct output_rig *rig)
{
	for (int i = 0; i < FLOOD; i++)
		rig_put_sample(rig, RIG_DUMP_SIZE);
}

static struct rig_reading finish_stalled(struct output_rig *rig)
{
	pthread_mutex_unlock(&rig->gate);

	struct rig_reading reading = rig_finish(rig);

	assert_int_equal(reading.damaged_bytes, 0);
	assert_int_equal(reading.samples + reading.lost[LOSS_OUTPUT_SLOW], rig->offered);
	return reading;
}

static void test_samples_that_find_the_queue_full_are_counted(void **state)
{
	struct output_rig *rig = start_stalled(false);

	(void)state;
	flood(rig);
	assert_true(rig->feed.has_losses);

	struct rig_reading reading = finish_stalled(rig);

	/* All of the queue but a batch held samples. */
	assert_true(reading.samples * RIG_DUMP_SIZE > 256 * KIB);
	assert_true(reading.lost[LOSS_OUTPUT_SLOW] > FLOOD / 2);
	rig_free(rig);
}

static void test_metadata_has_room_after_samples_and_is_then_refused_and_never_dropped(void **state)
{
	struct output_rig *rig = start_stalled(false);
	uint64_t taken = 0;

	(void)state;
	flood(rig);
	while (rig_put_mapping(rig))
		taken++;
	assert_true(taken > 100);
	assert_false(feed_start_segment(&rig->feed, true));
	assert_int_equal(finish_stalled(rig).mappings, taken);
	rig_free(rig);
}

static void test_live_reader_is_left_a_shorter_backlog(void **state)
{
	uint64_t kept[2];

	(void)state;
	for (int live = 0; live < 2; live++) {
		struct output_rig *rig = start_stalled(live);

		/* Small batches fill a queue closely. */
		for (int i = 0; i < FLOOD; i++) {
			rig_put_sample(rig, RIG_DUMP_SIZE);
			feed_flush(&rig->feed);
		}
		kept[live] = finish_stalled(rig).samples;
		rig_free(rig);
	}
	assert_true(kept[true] < kept[false]);
}

static void test_messages_cannot_take_the_place_of_the_open_batch(void **state)
{
	struct output_rig *rig = start_stalled(false);
	size_t posted = 0;

	(void)state;
	for (int i = 0; i < 10; i++)
		rig_put_sample(rig, RIG_DUMP_SIZE);
	while (rig_post(rig, 'm'))
		posted++;
	assert_true(feed_flush(&rig->feed));
	assert_int_equal(finish_stalled(rig).samples, 10);
	assert_true(posted > 1000);
	assert_int_equal(strspn(rig->log.items, "m"), posted);
	rig_free(rig);
}

static void test_sample_whose_message_was_refused_is_lost_though_room_comes_first(void **state)
{
	struct output_rig *rig = start_stalled(false);

	(void)state;
	rig_put_sample(rig, RIG_DUMP_SIZE);
	assert_true(feed_flush(&rig->feed));
	while (rig_post(rig, 'm'))
		continue;
	pthread_mutex_unlock(&rig->gate);
	while (staging_used(rig->feed.queue))
		clock_sleep(MILLISECOND);
	rig_put_sample(rig, RIG_DUMP_SIZE);
	rig_put_sample(rig, RIG_DUMP_SIZE);

	struct rig_reading reading = rig_finish(rig);

	assert_int_equal(reading.lost[LOSS_OUTPUT_SLOW], 1);
	assert_int_equal(reading.samples, 2);
	rig_free(rig);
}

static void test_sample_too_large_for_a_record_keeps_the_top_of_its_dump(void **state)
{
	struct output_rig *rig = start_stalled(false);

	(void)state;
	rig_put_sample(rig, RECORD_MAX_SIZE);
	rig_put_sample(rig, RECORD_MAX_SIZE - 8);

	struct rig_reading reading = finish_stalled(rig);

	/* The header, the ids, the time, and the dump's two sizes take a word each. */
	assert_int_equal(reading.shortest_dump, RECORD_MAX_SIZE - 5 * 8);
	assert_int_equal(reading.samples, 2);
	rig_free(rig);
}

static void test_sample_that_no_record_can_hold_is_counted(void **state)
{
	struct output_rig *rig = rig_create();

	(void)state;
	rig_start(rig);
	rig_put_sample(rig, 12); /* a dump's room is whole words */
	rig_put_sample(rig, 16);

	struct rig_reading reading = rig_finish(rig);

	assert_int_equal(reading.lost[LOSS_MALFORMED], 1);
	assert_int_equal(reading.samples, 1);
	assert_int_equal(reading.damaged_bytes, 0);
	rig_free(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_samples_that_find_the_queue_full_are_counted),
		cmocka_unit_test(
			test_metadata_has_room_after_samples_and_is_then_refused_and_never_dropped),
		cmocka_unit_test(test_live_reader_is_left_a_shorter_backlog),
		cmocka_unit_test(test_messages_cannot_take_the_place_of_the_open_batch),
		cmocka_unit_test(
			test_sample_whose_message_was_refused_is_lost_though_room_comes_first),
		cmocka_unit_test(test_sample_too_large_for_a_record_keeps_the_top_of_its_dump),
		cmocka_unit_test(test_sample_that_no_record_can_hold_is_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

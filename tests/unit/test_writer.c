#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>

#include "support/output_rig.h"

#undef fail
#include <cmocka.h>

static void put_batch(struct output_rig *rig)
{
	rig_put_sample(rig, 64);
	assert_true(feed_flush(&rig->feed));
}

/* The totals are what the closing line says. */
static struct rig_reading finish_and_compare(struct output_rig *rig)
{
	struct rig_reading reading = rig_finish(rig);

	assert_int_equal(reading.damaged_bytes, 0);
	assert_int_equal(rig->totals.bytes, rig->file.count);
	assert_int_equal(rig->totals.samples, reading.samples);
	assert_memory_equal(rig->totals.lost, reading.lost, sizeof(reading.lost));
	assert_int_equal(reading.samples + writer_totals_lost(&rig->totals), rig->offered);
	return reading;
}

static void test_lagging_writer_gets_messages_checkpoints_and_batches_in_order(void **state)
{
	struct output_rig *rig = rig_create();

	(void)state;
	pthread_mutex_lock(&rig->gate);
	rig_start(rig);
	rig_post(rig, 'a');
	put_batch(rig);
	rig_put_sample(rig, 64);
	rig_post(rig, 'b'); /* it overtakes the open batch */
	assert_true(feed_start_segment(&rig->feed, true));
	rig_post(rig, 'c');
	put_batch(rig);
	rig_post(rig, '!');
	put_batch(rig);
	pthread_mutex_unlock(&rig->gate);
	assert_string_equal(finish_and_compare(rig).end_reason, END_SIGNAL);
	assert_string_equal(rig->log.items, "aBbBCcB!HB");
	assert_null(writer_error(rig->writer));
	rig_free(rig);
}

static void test_size_limit_is_never_passed_and_what_it_cuts_is_counted(void **state)
{
	(void)state;
	for (uint64_t limit = 4 * KIB; limit < 200 * KIB; limit += 12345) {
		struct output_rig *rig = rig_create();

		rig->setup.size_limit = limit;
		rig_start(rig);
		for (int i = 0; i < 250; i++) {
			rig_put_sample(rig, 1024);
			rig_settle(rig);
		}
		assert_string_equal(finish_and_compare(rig).end_reason, END_SIZE_LIMIT);
		assert_in_range(rig->file.count, limit - 2 * KIB, limit);
		assert_false(writer_failed(rig->writer));
		rig_free(rig);
	}
}

static void test_failed_write_stops_it_and_its_errno_says_how(void **state)
{
	static const struct {
		int number;
		const char *reason;
		enum loss_cause cause;
		bool is_error;
	} failures[] = {
		{ EIO, END_WRITE_ERROR, LOSS_WRITE_ERROR, true },
		{ ENOSPC, END_OUTPUT_FULL, LOSS_OUTPUT_FULL, false },
		{ EDQUOT, END_OUTPUT_FULL, LOSS_OUTPUT_FULL, false },
		{ EFBIG, END_SIZE_LIMIT, LOSS_OUTPUT_FULL, false },
		{ EPIPE, END_READER_LEFT, LOSS_WRITE_ERROR, false },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(failures); i++) {
		struct output_rig *rig = rig_create();

		rig->fail_at = 2000;
		rig->fail_with = failures[i].number;
		rig_start(rig);
		for (int batch = 0; batch < 40; batch++) {
			/* Losses that a dropped batch tells of must not be dropped with it. */
			feed_count_loss(&rig->feed, LOSS_RING_FULL, 1);
			rig->offered++;
			put_batch(rig);
		}

		struct rig_reading reading = finish_and_compare(rig);

		assert_string_equal(reading.end_reason, failures[i].reason);
		assert_in_range(reading.samples, 1, 39);
		assert_int_equal(reading.lost[failures[i].cause], 40 - reading.samples);
		assert_int_equal(writer_failed(rig->writer), failures[i].is_error);
		assert_int_equal(writer_error(rig->writer)->number, failures[i].number);
		rig_free(rig);
	}
}

static void test_supplements_have_their_limit_afresh_after_each_checkpoint(void **state)
{
	struct output_rig *rig = rig_create();

	(void)state;
	rig->name_bytes = 1000;
	rig->setup.supplement_limit = 4500;
	rig_start(rig);
	for (int checkpoint = 0; checkpoint < 3; checkpoint++) {
		assert_true(feed_start_segment(&rig->feed, true));
		for (int i = 0; i < 20; i++) {
			assert_true(rig_post(rig, 'n'));
			put_batch(rig);
		}
	}
	assert_int_equal(finish_and_compare(rig).names, 3 * 20);
	/* Each name is a chunk of 900 to 1,100 bytes: five use up the room, and two or three more
	 * overdraw it. */
	assert_int_equal(rig->names_with_room, 3 * 5);
	assert_in_range(rig->names_overdrawn, 3 * 12, 3 * 13);
	rig_free(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			test_lagging_writer_gets_messages_checkpoints_and_batches_in_order),
		cmocka_unit_test(test_size_limit_is_never_passed_and_what_it_cuts_is_counted),
		cmocka_unit_test(test_failed_write_stops_it_and_its_errno_says_how),
		cmocka_unit_test(test_supplements_have_their_limit_afresh_after_each_checkpoint),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

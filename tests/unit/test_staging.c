#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "device/output/staging.h"

#undef fail
#include <cmocka.h>

#define SIZE 1024
#define ENTRIES 5000

/* In a block of its own, so that the sanitizer sees a write past its end. */
static struct staging make_queue(void)
{
	return (struct staging){ .memory = malloc(SIZE), .size = SIZE };
}

static size_t size_of_entry(uint32_t number)
{
	return hash_u64(number) % 300;
}

static bool put(struct staging *queue, uint32_t number, size_t size)
{
	void *room = staging_reserve(queue, size, number);

	if (!room)
		return false;
	memset(room, (uint8_t)number, size);
	staging_commit(queue);
	return true;
}

static bool is_entry(const struct staged *entry, uint32_t number, size_t size)
{
	bool right = entry->kind == number && entry->data.size == size &&
		     (uintptr_t)entry->data.data % 8 == 0;

	for (size_t i = 0; right && i < size; i++)
		right = entry->data.data[i] == (uint8_t)number;
	return right;
}

static void test_entry_is_seen_only_once_committed_and_stays_until_popped(void **state)
{
	struct staging queue = make_queue();
	struct staged entry;

	(void)state;
	memset(staging_reserve(&queue, 5, 7), 7, 5);
	assert_false(staging_front(&queue, &entry));
	staging_commit(&queue);
	for (int look = 0; look < 2; look++)
		assert_true(staging_front(&queue, &entry) && is_entry(&entry, 7, 5));
	staging_pop(&queue);
	assert_false(staging_front(&queue, &entry));
	assert_int_equal(staging_used(&queue), 0);
	free(queue.memory);
}

static void test_full_queue_refuses_and_overwrites_nothing_wherever_it_wraps(void **state)
{
	struct staging queue = make_queue();
	uint32_t next = 1, oldest = 1;
	struct staged entry;

	(void)state;
	while (oldest < ENTRIES) {
		while (put(&queue, next, size_of_entry(next)))
			next++;
		assert_false(staging_has_room(&queue, size_of_entry(next)));
		assert_in_range(staging_used(&queue), SIZE - 2 * (300 + 16), SIZE - 1);
		assert_true(staging_front(&queue, &entry));
		assert_true(is_entry(&entry, oldest, size_of_entry(oldest)));
		staging_pop(&queue);
		oldest++;
	}
	free(queue.memory);
}

/* Whoever waits for the writer to empty the queue relies on this, and so does the least queue. */
static void test_empty_queue_has_room_for_nearly_all_wherever_its_head_was(void **state)
{
	struct staging queue = make_queue();
	struct staged entry;

	(void)state;
	for (size_t size = 0; size <= SIZE - 16; size += 8) {
		assert_true(put(&queue, 1, size) && staging_front(&queue, &entry));
		staging_pop(&queue);
		assert_false(staging_has_room(&queue, SIZE));
		assert_true(staging_has_room(&queue, SIZE - 16));
		assert_true(put(&queue, 2, SIZE - 16) && staging_front(&queue, &entry));
		assert_true(is_entry(&entry, 2, SIZE - 16));
		staging_pop(&queue);
	}
	free(queue.memory);
}

static void *produce(void *queue)
{
	for (uint32_t number = 1; number <= ENTRIES; number++) {
		while (!put(queue, number, size_of_entry(number)))
			sched_yield();
	}
	return NULL;
}

static void test_entries_pass_between_two_threads_whole_and_in_order(void **state)
{
	struct staging queue = make_queue();
	pthread_t producer;
	struct staged entry;
	size_t right = 0;

	(void)state;
	pthread_create(&producer, NULL, produce, &queue);
	for (uint32_t number = 1; number <= ENTRIES; number++) {
		while (!staging_front(&queue, &entry))
			sched_yield();
		right += is_entry(&entry, number, size_of_entry(number));
		staging_pop(&queue);
	}
	pthread_join(producer, NULL);
	assert_int_equal(right, ENTRIES);
	free(queue.memory);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_entry_is_seen_only_once_committed_and_stays_until_popped),
		cmocka_unit_test(test_full_queue_refuses_and_overwrites_nothing_wherever_it_wraps),
		cmocka_unit_test(test_empty_queue_has_room_for_nearly_all_wherever_its_head_was),
		cmocka_unit_test(test_entries_pass_between_two_threads_whole_and_in_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

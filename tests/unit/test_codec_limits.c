/* What the encoder and the packer take, a reader gives back. What they refuse leaves no trace. */
#include <setjmp.h>
#include <stdarg.h>

#include "format/own_records.h"
#include "support/made_stream.h"

#undef fail
#include <cmocka.h>

#define BRANCH_COUNTERS bit(19)

/* The contents of every array. It is larger than any array that the tests make. */
static uint64_t pool[2 * RECORD_MAX_SIZE / 8];

static void assert_all_comes_back(struct made_stream *made)
{
	struct read_back back;

	made_seal(made);
	back = made_read(made, made_file(made), SIZE_MAX);
	assert_int_equal(back.records, made->records.count);
	assert_int_equal(back.damaged_bytes, 0);
}

static bool rarely(struct made_stream *made)
{
	return made_random(made) % 24 == 0;
}

static uint64_t extreme_mask(struct made_stream *made, uint64_t all)
{
	const uint64_t masks[] = { 0, all, made_random(made), made_random(made),
				   bit(made_random(made) % 64) };

	return masks[made_random(made) % COUNT_OF(masks)] & all;
}

static struct sample_layout extreme_layout(struct made_stream *made)
{
	return (struct sample_layout){
		.sample_type = extreme_mask(made, UINT64_MAX),
		.read_format = extreme_mask(made, 31),
		.branch_sample_type = extreme_mask(made, bit(20) - 1),
		.user_registers = extreme_mask(made, UINT64_MAX),
		.interrupt_registers = extreme_mask(made, UINT64_MAX),
	};
}

/* As a rule a few items, but also none, or about as many as a record holds. */
static size_t extreme_count(struct made_stream *made, size_t item_size)
{
	size_t few = made_random(made) % 3 * (made_random(made) % 12);

	return rarely(made) ? 65600 / item_size - few : few;
}

/* The size that a valid sample has, or now and then a wrong one. */
static struct bytes array_of(struct made_stream *made, size_t size)
{
	return (struct bytes){ (void *)pool,
			       size + (rarely(made) ? 1 + made_random(made) % 8 : 0) };
}

static struct sample_registers extreme_registers(struct made_stream *made, uint64_t mask)
{
	uint64_t abi = made_random(made) % 3;

	return (struct sample_registers){ abi, rarely(made) ? ~mask : mask * (abi != 0), pool + 1 };
}

/* Fields that the layout lacks are filled too, since the encoder must ignore them. */
static struct sample extreme_sample(struct made_stream *made, const struct sample_layout *layout)
{
	uint64_t format = layout->read_format;
	size_t value_size =
		8 + 8 * (size_t)count_bits(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
	size_t counters_size = layout->branch_sample_type & BRANCH_COUNTERS ? 8 : 0;
	struct sample sample;

	made_noise(made, &sample, sizeof(sample));
	pool[0] = extreme_count(made, value_size); /* the size of a group */
	sample.read = array_of(
		made, 8 * (size_t)count_bits(format & 3) +
			      (format & PERF_FORMAT_GROUP ? 8 + pool[0] * value_size : value_size));
	sample.callchain = pool;
	sample.callchain_count = extreme_count(made, 8);
	sample.raw = array_of(made, 8 * extreme_count(made, 8) + 4);
	sample.branches = (void *)pool;
	sample.branch_count = extreme_count(made, sizeof(*sample.branches));
	sample.branch_counters = array_of(made, counters_size * sample.branch_count);
	sample.user = extreme_registers(made, layout->user_registers);
	sample.interrupt = extreme_registers(made, layout->interrupt_registers);
	sample.aux = array_of(made, 8 * extreme_count(made, 8));
	sample.rest = array_of(made, 8 * extreme_count(made, 8));

	/* Half of the dumps bring the record to within two words of its limit, on either side. */
	sample.stack_room = 0;
	if (made_random(made) % 2 && sample_size(layout, &sample) < RECORD_MAX_SIZE - 24)
		sample.stack_room = RECORD_MAX_SIZE - 24 - sample_size(layout, &sample) +
				    made_random(made) % 5 * 8;
	else
		sample.stack_room = array_of(made, 8 * extreme_count(made, 8)).size;
	sample.stack = array_of(made, made_random(made) % 8
					      ? min_u64(made_random(made) % 300, sample.stack_room)
					      : sample.stack_room);
	return sample;
}

/* The judge of sample_fits(): builds the record, parses it, and compares each array. */
static bool survives_as_a_record(const struct sample_layout *layout, const struct sample *sample)
{
	static struct record_buffer buffer;
	const struct perf_event_header *record;
	uint64_t type = layout->sample_type;
	struct sample back;

	if (type & PERF_SAMPLE_STACK_USER && sample->stack.size > sample->stack_room)
		return false;
	record = sample_build(layout, sample, &buffer);
	if (!record || !sample_parse(layout, record, &back))
		return false;
	assert_int_equal(record->size, align_up(sample_size(layout, sample), 8));
	assert_true(sample_fits(layout, &back));
	return back.rest.size == sample->rest.size &&
	       (!(type & PERF_SAMPLE_READ) || back.read.size == sample->read.size) &&
	       (!(type & PERF_SAMPLE_RAW) || back.raw.size == sample->raw.size) &&
	       (!(type & PERF_SAMPLE_BRANCH_STACK) ||
		back.branch_counters.size == sample->branch_counters.size) &&
	       (!(type & PERF_SAMPLE_REGS_USER) || back.user.mask == sample->user.mask) &&
	       (!(type & PERF_SAMPLE_REGS_INTR) || back.interrupt.mask == sample->interrupt.mask) &&
	       (!(type & PERF_SAMPLE_AUX) || back.aux.size == sample->aux.size);
}

/* `twin` is offered only what is accepted, and must come to write the same bytes. */
static bool offer_extreme_sample(struct made_stream *made, struct made_stream *twin)
{
	static const uint32_t events[] = { 0, 1, 32, 33, 64, MAX_EVENTS - 1 };
	uint32_t event = rarely(made) ? MAX_EVENTS : events[made_random(made) % COUNT_OF(events)];
	const struct sample_layout layout = extreme_layout(made);
	const struct sample sample = extreme_sample(made, &layout);
	bool accepted = encoder_accepts_sample(event, &layout, &sample);

	assert_int_equal(accepted, event < MAX_EVENTS && survives_as_a_record(&layout, &sample));
	if (accepted) {
		made_put_sample(made, event, &layout, &sample);
		made_put_sample(twin, event, &layout, &sample);
	} else {
		assert_int_equal(encoder_put_sample(made->encoder, event, &layout, &sample),
				 ENCODER_REFUSED);
	}
	return accepted;
}

static void test_extreme_samples_come_back_or_are_refused_without_a_trace(void **state)
{
	size_t accepted = 0, largest = 0;

	(void)state;
	for (uint64_t seed = 1; seed <= 8; seed++) {
		size_t planned_dump = seed % 2 * RECORD_MAX_SIZE;
		size_t memory =
			encoder_least_memory(&(struct encoder_plan){ .dump_size = planned_dump }) +
			seed % 3 * MIB;
		struct made_stream *made = made_create(seed, memory, planned_dump);
		struct made_stream *twin = made_create(seed, memory, planned_dump);

		for (size_t i = 0; i < COUNT_OF(pool); i++)
			pool[i] = seed <= 4 ? made_word(made, 8) : made_random(made);
		made_begin(made);
		made_begin(twin);
		for (unsigned i = 0; i < 500; i++)
			accepted += offer_extreme_sample(made, twin);
		assert_all_comes_back(made);
		made_seal(twin);
		assert_int_equal(made->file.count, twin->file.count);
		assert_memory_equal(made->file.items, twin->file.items, made->file.count);
		for (size_t i = 0; i < made->records.count; i++)
			largest += made->records.items[i]->size == RECORD_MAX_SIZE;
		made_free(made);
		made_free(twin);
	}
	assert_in_range(accepted, 1000, 3000);
	assert_true(largest > 20);
}

static void test_room_of_a_dump_counts_however_little_of_it_is_valid(void **state)
{
	const struct sample_layout layout = { .sample_type =
						      PERF_SAMPLE_IP | PERF_SAMPLE_STACK_USER };
	struct sample sample = { .stack_room = RECORD_MAX_SIZE - 32, .stack = { (void *)pool, 8 } };

	(void)state;
	assert_true(encoder_accepts_sample(0, &layout, &sample));
	sample.stack_room += 8;
	assert_false(encoder_accepts_sample(0, &layout, &sample));
}

static void test_sizes_that_would_wrap_are_refused(void **state)
{
	const struct sample_layout layout = { .sample_type = PERF_SAMPLE_CALLCHAIN |
							     PERF_SAMPLE_BRANCH_STACK |
							     PERF_SAMPLE_STACK_USER |
							     PERF_SAMPLE_AUX };
	const struct sample samples[] = {
		{ .callchain_count = SIZE_MAX / 8 + 1 },
		{ .branch_count = SIZE_MAX / 8 + 1 },
		{ .stack_room = UINT64_MAX - 7 },
		{ .aux.size = SIZE_MAX - 7, .rest.size = 8 },
	};

	(void)state;
	assert_true(encoder_accepts_sample(0, &layout, &(struct sample){ 0 }));
	for (size_t i = 0; i < COUNT_OF(samples); i++)
		assert_false(encoder_accepts_sample(0, &layout, &samples[i]));
}

static void test_record_of_any_size_comes_back_unless_it_is_shorter_than_its_header(void **state)
{
	static const uint32_t types[] = { RECORD_BLOB, RECORD_AUX_DATA, RECORD_ROUND,
					  PERF_RECORD_SAMPLE };
	struct made_stream *made =
		made_create(9, encoder_least_memory(&(struct encoder_plan){ .dump_size = 0 }), 0);

	(void)state;
	made_begin(made);
	for (uint16_t size = 0; size < 8; size++) {
		const struct perf_event_header stub = { RECORD_NAME, 0, size };

		assert_int_equal(encoder_put_record(made->encoder, &stub), ENCODER_REFUSED);
	}
	assert_int_equal(encoder_batch_size(made->encoder), 0);
	for (size_t i = 0; i < 40; i++) {
		/* The second record just fits the batch that the first began, or just does not. */
		made_put_record(made, types[made_random(made) % COUNT_OF(types)], 8020 + i);
		made_put_record(made, types[i % COUNT_OF(types)], UINT16_MAX - 8 - i / 4);
	}
	assert_all_comes_back(made);
	made_free(made);
}

static int pack(struct made_stream *made, size_t size)
{
	struct error err;

	return packer_write_records(made->packer, PACKED_SUPPLEMENT,
				    (struct bytes){ (void *)pool, size }, made->out, &err);
}

static void test_packer_writes_only_records_that_a_reader_takes(void **state)
{
	struct made_stream *made =
		made_create(10, encoder_least_memory(&(struct encoder_plan){ .dump_size = 0 }), 0);
	struct perf_event_header header = { RECORD_BLOB, 0, UINT16_MAX };
	size_t size_before;

	(void)state;
	made_begin(made);
	made_noise(made, pool, sizeof(pool));
	memcpy(pool, &header, sizeof(header));
	size_before = made->file.count;
	assert_int_equal(pack(made, UINT16_MAX), -1); /* not padded */
	assert_int_equal(pack(made, 4096), -1);
	assert_int_equal(made->file.count, size_before);
	assert_int_equal(pack(made, PACKER_RECORDS_LIMIT), 0);
	*VECTOR_ADD(&made->records) = heap_copy(pool, header.size);
	assert_all_comes_back(made);
	made_free(made);
}

static void test_largest_piece_of_a_blob_fits_beside_the_longest_path(void **state)
{
	struct made_stream *made =
		made_create(11, encoder_least_memory(&(struct encoder_plan){ .dump_size = 0 }), 0);
	char path[4096] = { 0 };
	struct blob_record blob = { .total_size = BLOB_PIECE_SIZE,
				    .data = { (void *)pool, BLOB_PIECE_SIZE },
				    .name = memset(path, 'x', sizeof(path) - 1) };

	(void)state;
	made_begin(made);
	made_put(made, blob_record_build(&made->buffer, &blob));
	assert_true(blob_record_parse(made->records.items[0], &blob));
	assert_all_comes_back(made);
	made_free(made);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_extreme_samples_come_back_or_are_refused_without_a_trace),
		cmocka_unit_test(test_room_of_a_dump_counts_however_little_of_it_is_valid),
		cmocka_unit_test(test_sizes_that_would_wrap_are_refused),
		cmocka_unit_test(
			test_record_of_any_size_comes_back_unless_it_is_shorter_than_its_header),
		cmocka_unit_test(test_packer_writes_only_records_that_a_reader_takes),
		cmocka_unit_test(test_largest_piece_of_a_blob_fits_beside_the_longest_path),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

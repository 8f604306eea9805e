#include "made_stream.h"

#include <setjmp.h>
#include <stdarg.h>

#include "read/recording.h"

#undef fail
#include <cmocka.h>

static int append_chunk(struct chunk_sink *sink, struct bytes chunk, struct error *err)
{
	struct made_stream *made = CONTAINER_OF(sink, struct made_stream, sink);

	(void)err;
	VECTOR_RESERVE(&made->file, made->file.count + chunk.size);
	memcpy(made->file.items + made->file.count, chunk.data, chunk.size);
	made->file.count += chunk.size;
	*VECTOR_ADD(&made->write_ends) = made->file.count;
	return 0;
}

struct made_stream *made_create(uint64_t seed, size_t memory, size_t dump_size)
{
	const struct encoder_plan plan = { .memory = memory,
					   .dump_size = dump_size,
					   .arch = arch_by_name("x86_64") };
	struct made_stream *made = HEAP_NEW(struct made_stream);
	struct error err;

	made->random = seed;
	made->sink.write = append_chunk;
	made->out = &made->sink;
	assert_int_equal(arena_map(&made->arena, memory + packer_memory(ENCODER_MAX_BATCH), &err),
			 0);
	made->encoder = encoder_create(&made->arena, &plan);
	assert_non_null(made->encoder);
	assert_true(made->arena.used <= memory);
	made->packer = packer_create(&made->arena, ENCODER_MAX_BATCH, made_random(made));
	assert_non_null(made->packer);
	return made;
}

void made_free(struct made_stream *made)
{
	for (size_t i = 0; i < made->records.count; i++)
		free(made->records.items[i]);
	free(made->records.items);
	free(made->file.items);
	free(made->write_ends.items);
	arena_unmap(&made->arena);
	free(made);
}

void made_begin(struct made_stream *made)
{
	struct error err;

	assert_int_equal(packer_begin(made->packer, made->out, &err), 0);
}

uint64_t made_random(struct made_stream *made)
{
	made->random += 0x2545f4914f6cdd1d;
	return hash_u64(hash_u64(made->random));
}

void made_noise(struct made_stream *made, void *out, size_t size)
{
	for (size_t at = 0; at < size; at += 8) {
		uint64_t word = made_random(made);

		memcpy((uint8_t *)out + at, &word, min_u64(8, size - at));
	}
}

static uint64_t stack_top(unsigned word_size, unsigned thread)
{
	return (word_size == 8 ? 0x7ffc80000000 : 0xbf000000) + thread * MIB;
}

uint64_t made_word(struct made_stream *made, unsigned word_size)
{
	static const char text[] = "PATH=/usr/local/bin:/usr/bin:/bin\0LANG=C.UTF-8\0TERM=vt100";
	uint64_t kind = made_random(made);
	uint64_t random = made_random(made);
	uint64_t word = 0;

	switch (kind % 16) {
	case 0:
		return random;
	case 1:
		return random >> (kind >> 58);
	case 2:
		return -(random >> (kind >> 58));
	case 3:
		return (random & 0xfff00000fff) | (kind & 1 << 8) << 55;
	case 4:
		memcpy(&word, text + random % (sizeof(text) - 8), 8);
		return word;
	case 5:
	case 6:
		return stack_top(word_size, 0) - random % 512 * 8;
	case 7:
	case 8:
	case 9:
		return 0x401000 + random % 40 * 77;
	case 10:
	case 11:
		return 0x5581a0000000 + random % 300 * 16;
	default:
		return random % 3;
	}
}

void made_seal(struct made_stream *made)
{
	size_t size = encoder_batch_size(made->encoder);
	struct error err;
	void *batch;

	assert_true(size <= ENCODER_MAX_BATCH);
	if (!size)
		return;
	batch = heap_zeroed(size, 1);
	encoder_seal(made->encoder, batch);
	assert_int_equal(
		packer_write_batch(made->packer, (struct bytes){ batch, size }, made->out, &err),
		0);
	free(batch);
}

static const struct perf_event_header *keep(struct made_stream *made,
					    const struct perf_event_header *record)
{
	assert_non_null(record);
	return *VECTOR_ADD(&made->records) = heap_copy(record, record->size);
}

void made_put_sample(struct made_stream *made, uint32_t event, const struct sample_layout *layout,
		     const struct sample *sample)
{
	enum encoder_result result = encoder_put_sample(made->encoder, event, layout, sample);

	if (result == ENCODER_FULL) {
		made_seal(made);
		result = encoder_put_sample(made->encoder, event, layout, sample);
	}
	assert_int_equal(result, ENCODER_ADDED);
	keep(made, sample_build(layout, sample, &made->buffer));
}

void made_put_sifted_sample(struct made_stream *made, const struct sample_layout *layout,
			    const struct sample *sample, const struct sample *stored)
{
	made_put_sample(made, 0, layout, sample);
	free(made->records.items[--made->records.count]);
	keep(made, sample_build(layout, stored, &made->buffer));
}

void made_put(struct made_stream *made, const struct perf_event_header *record)
{
	enum encoder_result result = encoder_put_record(made->encoder, keep(made, record));

	if (result == ENCODER_FULL) {
		made_seal(made);
		result = encoder_put_record(made->encoder, record);
	}
	assert_int_equal(result, ENCODER_ADDED);
}

void made_put_record(struct made_stream *made, uint32_t type, size_t body_size)
{
	const size_t header_size = sizeof(made->buffer.header);

	made->buffer.header =
		(struct perf_event_header){ type, 0, (uint16_t)(header_size + body_size) };
	made_noise(made, made->buffer.bytes + header_size, body_size);
	made_put(made, &made->buffer.header);
}

void made_put_profile_sample(struct made_stream *made, unsigned word_size, size_t dump_size)
{
	const struct sample_layout layout = {
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_PERIOD | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.user_registers = 0x1c0, /* bp, sp and ip */
	};
	unsigned thread = made_random(made) % MADE_THREADS;
	size_t depth = dump_size / 2 + made_random(made) % 16 * word_size;
	uint8_t *stack = made->stacks[thread] + MADE_STACK_SIZE - depth;
	const uint64_t registers[] = { (uint32_t)made_word(made, word_size),
				       stack_top(word_size, thread) - depth,
				       0x401000 + made_random(made) % 3000 };

	for (unsigned i = 0; i < 8; i++) {
		uint64_t word = made_word(made, word_size);

		memcpy(stack + made_random(made) % (i ? 16 : depth / word_size) * word_size, &word,
		       word_size);
	}
	made->time += 1000000 + made_random(made) % 500;
	made_put_sample(made, 0, &layout,
			&(struct sample){ .ip = registers[2],
					  .pid = 100,
					  .tid = 100 + thread,
					  .time = made->time,
					  .period = 1000000,
					  .user = { word_size == 8 ? PERF_SAMPLE_REGS_ABI_64
								   : PERF_SAMPLE_REGS_ABI_32,
						    layout.user_registers, registers },
					  .stack_room = dump_size,
					  .stack = { stack, depth } });
}

struct pipe {
	struct cursor unread;
	size_t piece;
};

static long read_pipe(struct input *input, void *out, size_t size)
{
	struct pipe *pipe = input->context;

	size = min_u64(min_u64(size, pipe->piece), pipe->unread.left);
	if (size)
		cursor_copy(&pipe->unread, out, size);
	return (long)size;
}

static bool same_record(const struct perf_event_header *a, const struct perf_event_header *b)
{
	return a->size == b->size && memcmp(a, b, a->size) == 0;
}

struct read_back made_read(const struct made_stream *made, struct bytes file, size_t piece)
{
	struct pipe pipe = { cursor_over(file.data, file.size), piece };
	struct read_back result = { 0 };
	struct source *source = recording_source_open(input_create("pipe", read_pipe, NULL, &pipe),
						      NULL, NULL, &result.error);
	const struct perf_event_header *record;
	size_t next = 0;
	int status;

	if (!source)
		return result;
	result.opened = true;
	while ((status = source->next(source, &record, &result.error)) > 0) {
		while (next < made->records.count &&
		       !same_record(made->records.items[next], record))
			next++;
		assert_true(next++ < made->records.count);
		assert_int_equal((uintptr_t)record % 8, 0);
		result.records++;
		result.samples += record->type == PERF_RECORD_SAMPLE;
		result.asked_for = file.size - pipe.unread.left;
	}
	assert_int_equal(status, 0);
	result.damaged_bytes = source->damaged_bytes;
	source->close(source);
	return result;
}

/* Seeded streams of records for the codec's and the container's tests, and what they pack into. */
#ifndef TESTS_UNIT_SUPPORT_MADE_STREAM_H
#define TESTS_UNIT_SUPPORT_MADE_STREAM_H

#include "base/heap.h"
#include "format/encoder.h"
#include "format/packer.h"

#define MADE_THREADS 5
#define MADE_STACK_SIZE 65536

struct made_stream {
	uint64_t random;
	struct arena arena;
	struct encoder *encoder;
	struct packer *packer;
	struct chunk_sink sink;
	struct chunk_sink *out; /* `sink`, or a wrapper around it */
	uint64_t time;

	VECTOR(struct perf_event_header *) records; /* all that was put, in order */
	VECTOR(uint8_t) file;
	VECTOR(size_t) write_ends; /* the file's size after each write */

	uint8_t stacks[MADE_THREADS][MADE_STACK_SIZE];
	struct record_buffer buffer;
};

/* The encoder's architecture is x86_64. Nothing is written until made_begin(). */
struct made_stream *made_create(uint64_t seed, size_t memory, size_t dump_size);
void made_free(struct made_stream *made);
void made_begin(struct made_stream *made);

uint64_t made_random(struct made_stream *made);
void made_noise(struct made_stream *made, void *out, size_t size);

/* Zero, a small number, a pointer of some kind, text or noise: what stacks are made of. */
uint64_t made_word(struct made_stream *made, unsigned word_size);

void made_put_sample(struct made_stream *made, uint32_t event, const struct sample_layout *layout,
		     const struct sample *sample);
/* Puts `sample`, and expects `stored` back. */
void made_put_sifted_sample(struct made_stream *made, const struct sample_layout *layout,
			    const struct sample *sample, const struct sample *stored);
void made_put(struct made_stream *made, const struct perf_event_header *record);

/* A record whose body is noise. */
void made_put_record(struct made_stream *made, uint32_t type, size_t body_size);

/* A sample as a profile has them: one of a few threads, whose inner frames have changed. */
void made_put_profile_sample(struct made_stream *made, unsigned word_size, size_t dump_size);

void made_seal(struct made_stream *made);

/* What a reader made of some bytes. */
struct read_back {
	bool opened;
	struct error error;
	uint64_t damaged_bytes;
	size_t samples;
	size_t records;
	size_t asked_for; /* bytes that the reader had taken when it gave its last record */
};

/*
 * Reads `file` as a pipe that gives `piece` bytes at a time. Fails the test unless each record is
 * one that was put, bit for bit and in order; some may be missing.
 */
struct read_back made_read(const struct made_stream *made, struct bytes file, size_t piece);

static inline struct bytes made_file(const struct made_stream *made)
{
	return (struct bytes){ made->file.items, made->file.count };
}

#endif

/*
 * Gives a recording's chunks in the order in which they are to be unpacked. An input that can be
 * rewound is read twice: first for its supplements, since they name things in samples that come
 * before them, and then for everything else.
 */
#ifndef READ_CHUNK_READER_H
#define READ_CHUNK_READER_H

#include "read/opening.h"
#include "read/scanner.h"

enum pass {
	PASS_SUPPLEMENTS,
	PASS_MAIN,
	PASS_DONE
};

struct chunk_reader {
	struct input *input;
	const struct notifier *notifier;
	struct scanner scanner;
	enum pass pass;
	uint64_t first_chunk;
	uint64_t preamble_damage;

	/* The supplements that the first pass gave, by rising sequence number. */
	VECTOR(uint32_t) given;
	size_t given_passed;
};

/* `reader` is all zeros. Takes over `input`, which stands at the first chunk. */
void chunk_reader_start(struct chunk_reader *reader, struct input *input,
			const struct preamble *preamble, const struct notifier *notifier);
void chunk_reader_close(struct chunk_reader *reader);

/* Gives a checked chunk that lasts until the next call, or false at the end. */
bool chunk_reader_next(struct chunk_reader *reader, struct chunk *chunk);

/*
 * The same for a caller that has yet to unpack earlier chunks. It also gives false before damage,
 * since what follows the recording's end record is none.
 */
bool chunk_reader_ahead(struct chunk_reader *reader, struct chunk *chunk);

/*
 * Ends a source's next(), given its record or NULL: updates `source`, and returns the status.
 * `unreadable_bytes` is what the caller could not unpack.
 */
int chunk_reader_report(struct chunk_reader *reader, struct source *source,
			const struct perf_event_header *record, uint64_t unreadable_bytes,
			struct error *err);

#endif

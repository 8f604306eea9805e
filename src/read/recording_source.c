#include "format/container/unpacker.h"
#include "read/opening.h"
#include "read/recording.h"
#include "read/scanner.h"

/*
 * An input that can be rewound is read twice: first for its supplements, since they name things in
 * samples that come before them, and then for everything else.
 */
enum pass {
	PASS_SUPPLEMENTS,
	PASS_MAIN,
	PASS_DONE
};

struct recording_source {
	struct source source;
	struct input *input;
	const struct notifier *notifier;
	struct scanner scanner;
	struct unpacker *unpacker;
	enum pass pass;
	uint64_t first_chunk;
	uint64_t preamble_damage;

	/* The supplements that the first pass gave, by rising sequence number. */
	VECTOR(uint32_t) given;
	size_t given_passed;
};

static void start_pass(struct recording_source *reader, enum pass pass)
{
	scanner_free(&reader->scanner);
	reader->pass = pass;
	reader->scanner = (struct scanner){
		.input = reader->input,
		.only_kind = pass == PASS_SUPPLEMENTS ? CHUNK_SUPPLEMENT : 0,
	};
}

/*
 * Whether the first pass gave this chunk. That pass misses the supplements that are
 * appended later, and those that it skips along with a chunk that has lost bytes.
 */
static bool was_given(struct recording_source *reader, const struct chunk *chunk)
{
	for (; reader->given_passed < reader->given.count; reader->given_passed++) {
		int32_t ahead =
			(int32_t)(reader->given.items[reader->given_passed] - chunk->sequence);

		if (ahead >= 0)
			return ahead == 0;
	}
	return false;
}

static void feed_next_chunk(struct recording_source *reader)
{
	struct chunk chunk;

	if (scanner_next(&reader->scanner, &chunk)) {
		if (reader->pass == PASS_SUPPLEMENTS)
			*VECTOR_ADD(&reader->given) = chunk.sequence;
		else if (was_given(reader, &chunk))
			return;
		unpacker_feed(reader->unpacker, &chunk);
	} else if (reader->pass == PASS_SUPPLEMENTS) {
		input_rewind(reader->input);
		input_skip(reader->input, reader->first_chunk);
		start_pass(reader, PASS_MAIN);
	} else {
		if (reader->scanner.met_another)
			notify(reader->notifier,
			       "%s goes on with data of another recording, which is not read",
			       reader->input->name);
		unpacker_feed(reader->unpacker, NULL);
		reader->pass = PASS_DONE;
	}
}

static int recording_next(struct source *source, const struct perf_event_header **record,
			  struct error *err)
{
	struct recording_source *reader = CONTAINER_OF(source, struct recording_source, source);

	while (!(*record = unpacker_next(reader->unpacker)) && reader->pass != PASS_DONE)
		feed_next_chunk(reader);
	if (reader->pass != PASS_SUPPLEMENTS) {
		source->position = reader->input->position + reader->scanner.shown;
		source->damaged_bytes = reader->preamble_damage + reader->scanner.damaged_bytes +
					unpacker_unreadable_bytes(reader->unpacker);
	}
	if (*record) {
		reader->scanner.complete |= (*record)->type == RECORD_END;
		return 1;
	}
	if (reader->input->error_number)
		return fail_errno(err, reader->input->error_number, "cannot read %s",
				  reader->input->name);
	return 0;
}

static void recording_close(struct source *source)
{
	struct recording_source *reader = CONTAINER_OF(source, struct recording_source, source);

	scanner_free(&reader->scanner);
	unpacker_free(reader->unpacker);
	input_close(reader->input);
	free(reader->given.items);
	free(reader);
}

struct source *recording_source_open(struct input *input, const struct opening_filters *filters,
				     const struct notifier *notifier, struct error *err)
{
	struct recording_source *reader;
	struct preamble preamble;

	input = opening_find(input, filters, &preamble, notifier, err);
	if (!input)
		return NULL;
	reader = HEAP_NEW(struct recording_source);
	reader->source = (struct source){ .next = recording_next,
					  .close = recording_close,
					  .kind = "perflet",
					  .version = preamble.version,
					  .size = input->seekable ? input->size : 0 };
	reader->input = input;
	reader->notifier = notifier;
	reader->unpacker = unpacker_create();
	reader->first_chunk = input->position;
	reader->preamble_damage = preamble.damaged_bytes;
	input->owner = &reader->source;
	start_pass(reader, input_can_rewind(input) ? PASS_SUPPLEMENTS : PASS_MAIN);
	return &reader->source;
}

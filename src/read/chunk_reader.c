#include "read/chunk_reader.h"

static void start_pass(struct chunk_reader *reader, enum pass pass)
{
	scanner_free(&reader->scanner);
	reader->pass = pass;
	reader->scanner = (struct scanner){
		.input = reader->input,
		.only_kind = pass == PASS_SUPPLEMENTS ? CHUNK_SUPPLEMENT : 0,
	};
}

void chunk_reader_start(struct chunk_reader *reader, struct input *input,
			const struct preamble *preamble, const struct notifier *notifier)
{
	reader->input = input;
	reader->notifier = notifier;
	reader->first_chunk = input->position;
	reader->preamble_damage = preamble->damaged_bytes;
	start_pass(reader, input_can_rewind(input) ? PASS_SUPPLEMENTS : PASS_MAIN);
}

void chunk_reader_close(struct chunk_reader *reader)
{
	scanner_free(&reader->scanner);
	input_close(reader->input);
	free(reader->given.items);
}

/*
 * Whether the first pass gave this chunk. That pass misses the supplements that are
 * appended later, and those that it skips along with a chunk that has lost bytes.
 */
static bool was_given(struct chunk_reader *reader, const struct chunk *chunk)
{
	for (; reader->given_passed < reader->given.count; reader->given_passed++) {
		int32_t ahead =
			(int32_t)(reader->given.items[reader->given_passed] - chunk->sequence);

		if (ahead >= 0)
			return ahead == 0;
	}
	return false;
}

static bool next_supplement(struct chunk_reader *reader, struct chunk *chunk)
{
	if (reader->pass != PASS_SUPPLEMENTS)
		return false;
	if (scanner_next(&reader->scanner, chunk)) {
		*VECTOR_ADD(&reader->given) = chunk->sequence;
		return true;
	}
	input_rewind(reader->input);
	input_skip(reader->input, reader->first_chunk);
	start_pass(reader, PASS_MAIN);
	return false;
}

static bool next_by(struct chunk_reader *reader, struct chunk *chunk,
		    bool (*scan)(struct scanner *scanner, struct chunk *chunk))
{
	if (next_supplement(reader, chunk))
		return true;
	while (scan(&reader->scanner, chunk)) {
		if (!was_given(reader, chunk))
			return true;
	}
	return false;
}

bool chunk_reader_next(struct chunk_reader *reader, struct chunk *chunk)
{
	if (next_by(reader, chunk, scanner_next))
		return true;
	if (reader->scanner.met_another)
		notify(reader->notifier,
		       "%s goes on with data of another recording, which is not read",
		       reader->input->name);
	reader->pass = PASS_DONE;
	return false;
}

bool chunk_reader_ahead(struct chunk_reader *reader, struct chunk *chunk)
{
	return next_by(reader, chunk, scanner_next_adjacent);
}

int chunk_reader_report(struct chunk_reader *reader, struct source *source,
			const struct perf_event_header *record, uint64_t unreadable_bytes,
			struct error *err)
{
	if (reader->pass != PASS_SUPPLEMENTS) {
		source->position = reader->input->position + reader->scanner.shown;
		source->damaged_bytes =
			reader->preamble_damage + reader->scanner.damaged_bytes + unreadable_bytes;
	}
	if (record) {
		reader->scanner.complete |= record->type == RECORD_END;
		return 1;
	}
	if (reader->input->error_number)
		return fail_errno(err, reader->input->error_number, "cannot read %s",
				  reader->input->name);
	return 0;
}

#include "format/kept/window.h"

#include "base/file.h"
#include "format/byte_order.h"
#include "format/own_records.h"

/* Chunks are numbered afresh, so that only damage leaves a gap. The payload is in the buffer. */
static int put_chunk(struct kept_window *window, struct chunk chunk, struct error *err)
{
	chunk.sequence = window->sequence++;
	chunk.recording_id = window->ring.id;
	return window->out->write(window->out, chunk_frame(&chunk, window->buffer), err);
}

static struct record_buffer *payload_of(const struct kept_window *window)
{
	return (struct record_buffer *)(void *)(window->buffer + CHUNK_HEADER_SIZE);
}

/* Writes a record that was built at payload_of(). */
static int put_record(struct kept_window *window, const struct perf_event_header *record,
		      struct error *err)
{
	const struct chunk chunk = { .kind = CHUNK_METADATA,
				     .payload_size = record->size,
				     .records_size = record->size };

	if (NATIVE_BIG_ENDIAN)
		recorded_records_swap((struct bytes){ (const uint8_t *)record, record->size },
				      SWAP_FROM_NATIVE);
	return put_chunk(window, chunk, err);
}

/* The loss has no time of its own. Two rounds put it after all that came before. */
static int tell_missed(struct kept_window *window, uint64_t samples, struct error *err)
{
	const struct loss_record loss = { 0, samples - window->samples, LOSS_OVERWRITTEN,
					  UINT32_MAX };
	struct record_buffer *buffer = payload_of(window);

	if (samples <= window->samples || !window->opened)
		return 0;
	window->missed += loss.count;
	for (int round = 0; round < 2; round++) {
		buffer->header =
			(struct perf_event_header){ RECORD_ROUND, 0, sizeof(buffer->header) };
		if (put_record(window, &buffer->header, err) < 0)
			return -1;
	}
	return put_record(window, loss_record_build(buffer, &loss), err);
}

static bool load(struct kept_window *window, struct kept_entry *entry)
{
	return chunk_size(&entry->chunk) <= window->buffer_size &&
	       kept_ring_load(&window->ring, entry, window->buffer);
}

static bool is_at(const struct kept_window *window, uint64_t position, struct kept_entry *entry)
{
	return kept_ring_find(&window->ring, position, position + 1, entry);
}

static bool load_next(struct kept_window *window, struct kept_entry *entry)
{
	return is_at(window, window->position, entry) && load(window, entry);
}

/* Loads the next entry that is whole, however far on that is. False when there is none yet. */
static bool advance(struct kept_window *window, struct kept_entry *entry)
{
	struct kept_ring *ring = &window->ring;

	if (load_next(window, entry))
		return true;
	/* To come round to this place again, the writer would have had to pass that one. */
	if (window->position >= ring->head && is_at(window, window->previous, entry))
		return false;
	kept_ring_survey(ring);

	/* The writer may be into an entry that has no whole header yet. */
	bool overwritten = window->position + ring->capacity < ring->head + KEPT_ENTRY_PREFIX_SIZE;

	for (uint64_t from = max_u64(window->position, kept_ring_tail(ring));
	     kept_ring_find(ring, from, ring->head, entry); from = kept_entry_end(entry)) {
		if (!load(window, entry))
			continue;
		if (entry->position != window->position && overwritten)
			window->state = WINDOW_SEEKING;
		else if (entry->position != window->position && window->state != WINDOW_SEEKING)
			window->sequence++;
		return true;
	}
	return false;
}

static int copy_until(struct kept_window *window, uint64_t end, struct error *err)
{
	struct kept_entry entry;

	while (window->position < end && advance(window, &entry) && entry.position < end) {
		uint8_t kind = entry.chunk.kind;

		window->position = entry.position;
		if (window->state == WINDOW_SEEKING && (entry.flags & KEPT_CHECKPOINT))
			window->state = WINDOW_DESCRIBING;
		if (window->state == WINDOW_DESCRIBING && (entry.flags & KEPT_OPENS)) {
			if (tell_missed(window, entry.samples_before, err) < 0)
				return -1;
			window->state = WINDOW_OPEN;
			window->opened = true;
			window->samples = entry.samples_before;
			continue; /* the loss took the buffer */
		}
		window->previous = entry.position;
		window->position = kept_entry_end(&entry);
		if (window->state == WINDOW_SEEKING ||
		    (window->state == WINDOW_DESCRIBING && kind == CHUNK_SAMPLES) ||
		    (kind == CHUNK_SUPPLEMENT && entry.position < window->end))
			continue;
		if (window->state == WINDOW_OPEN)
			window->samples = entry.samples_before + entry.samples;
		window->ended |= entry.flags & KEPT_LAST;
		if (put_chunk(window, entry.chunk, err) < 0)
			return -1;
	}
	return 0;
}

int window_copy(struct kept_window *window, struct error *err)
{
	struct kept_ring *ring = &window->ring;
	uint8_t preamble[RECORDING_PREAMBLE_SIZE];
	struct kept_entry entry;

	recording_preamble(preamble);
	if (window->out->write(window->out, (struct bytes){ preamble, sizeof(preamble) }, err) <
		    0 ||
	    put_chunk(window, (struct chunk){ .kind = CHUNK_BEGIN }, err) < 0)
		return -1;
	if (window->trigger &&
	    put_record(window, trigger_record_build(payload_of(window), window->trigger), err) < 0)
		return -1;
	kept_ring_survey(ring);
	window->position = kept_ring_tail(ring);
	window->end = ring->head;
	window->samples_at_end = ring->samples;

	/* Names go first, since a reader of a pipe cannot look ahead for them. */
	for (uint64_t from = window->position; kept_ring_find(ring, from, window->end, &entry);
	     from = kept_entry_end(&entry)) {
		if (entry.chunk.kind == CHUNK_SUPPLEMENT && load(window, &entry) &&
		    put_chunk(window, entry.chunk, err) < 0)
			return -1;
	}
	if (copy_until(window, min_u64(window->named_to, window->end), err) < 0)
		return -1;
	return window->opened ? 0 : copy_until(window, window->end, err);
}

void window_read_trigger(int fd, struct trigger_record *trigger)
{
	union {
		struct perf_event_header header;
		uint64_t words[64]; /* room for the longest name of an event */
	} record = { 0 };
	struct trigger_record found;

	file_read_at(fd, &record, sizeof(record),
		     RECORDING_PREAMBLE_SIZE + CHUNK_OVERHEAD + CHUNK_HEADER_SIZE);

	size_t size = (size_t)number_load(&record.header.size, sizeof(record.header.size), false);

	if (size > sizeof(record))
		return;
	if (NATIVE_BIG_ENDIAN)
		recorded_records_swap((struct bytes){ (const uint8_t *)&record, size },
				      SWAP_TO_NATIVE);
	if (record.header.type == RECORD_TRIGGER && trigger_record_parse(&record.header, &found)) {
		*trigger = found;
		trigger->event = NULL;
	}
}

int window_follow(struct kept_window *window, struct error *err)
{
	/* A lap at a time, so that a caller that cannot keep up still gets its turn. */
	uint64_t from = max_u64(window->position, window->ring.head);
	struct kept_entry entry;

	if (advance(window, &entry))
		from = max_u64(from, entry.position);
	return copy_until(window, from + window->ring.capacity, err);
}

int window_finish(struct kept_window *window, const char *reason, struct error *err)
{
	bool overtaken =
		window->position < kept_ring_tail(&window->ring) || window->state != WINDOW_OPEN;

	if (overtaken && tell_missed(window, window->samples_at_end, err) < 0)
		return -1;
	if (window->ended || !reason)
		return 0;
	return put_record(window,
			  end_record_build(payload_of(window), &(struct end_record){ 0, reason }),
			  err);
}

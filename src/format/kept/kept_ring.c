#include "format/kept/kept_ring.h"

#include <errno.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/file.h"
#include "format/byte_order.h"

#define MAGIC "\x89PFK\r\n\x1a\n"
#define ENTRY_FIELDS_SIZE (KEPT_ENTRY_HEADER_SIZE - CHECKSUM_SIZE)
#define MOST_POSITION ((uint64_t)1 << 62)
#define SEARCH_STEP 4096

/* Laid out as in the file. */
struct kept_header {
	char magic[8];
	uint64_t version;
	uint64_t id;
	uint64_t capacity;
	uint8_t checksum[CHECKSUM_SIZE];
};

#define HEADER_FIELDS_SIZE offsetof(struct kept_header, checksum)

_Static_assert(offsetof(struct kept_entry, chunk) == ENTRY_FIELDS_SIZE, "laid out as in the file");

int kept_ring_fail_to_write(struct error *err)
{
	return fail_errno(
		err, errno,
		"cannot write the ring\ngive a smaller --size, or another PERFLET_RUN_DIR");
}

int kept_ring_create(struct kept_ring *ring, int fd, uint64_t id, uint64_t size, struct error *err)
{
	uint64_t capacity = size - KEPT_RING_HEADER_SIZE;
	struct kept_header header = {
		MAGIC, LITTLE_U64(KEPT_RING_VERSION), LITTLE_U64(id), LITTLE_U64(capacity), { 0 }
	};

	*ring = (struct kept_ring){
		.fd = fd, .id = id, .capacity = capacity, .next_flags = KEPT_CHECKPOINT | KEPT_OPENS
	};
	checksum_append(0, (uint8_t *)&header, HEADER_FIELDS_SIZE);
	return pwrite(fd, &header, sizeof(header), 0) < 0 ? kept_ring_fail_to_write(err) : 0;
}

int kept_ring_open(struct kept_ring *ring, int fd, struct error *err)
{
	struct kept_header header = { 0 };
	uint8_t *bytes = (uint8_t *)&header;

	file_read_at(fd, bytes, sizeof(header), 0);

	bool whole = checksum_holds(0, bytes, HEADER_FIELDS_SIZE) ||
		     checksum_repair(0, bytes, HEADER_FIELDS_SIZE);
	bool is_ring = memcmp(header.magic, MAGIC, sizeof(header.magic)) == 0;

	*ring = (struct kept_ring){ .fd = fd,
				    .id = LITTLE_U64(header.id),
				    .capacity = LITTLE_U64(header.capacity) };
	if (is_ring && LITTLE_U64(header.version) > KEPT_RING_VERSION)
		return fail(err, "its ring is of a newer format\nread it with a newer perflet");
	if (!whole || !is_ring || ring->capacity < SEARCH_STEP ||
	    ring->capacity > KEPT_RING_MOST_SIZE)
		return fail(err, "its ring is damaged\n`perflet keep remove` deletes it");
	return 0;
}

/* Reads or writes across the end of the file. What a file that was cut lacks reads as zeros. */
static bool transfer(const struct kept_ring *ring, uint64_t position, uint8_t *data, size_t size,
		     bool writing)
{
	while (size) {
		uint64_t offset = position % ring->capacity;
		size_t part = min_u64(size, ring->capacity - offset);
		off_t at = (off_t)(KEPT_RING_HEADER_SIZE + offset);
		ssize_t done = writing ? pwrite(ring->fd, data, part, at)
				       : pread(ring->fd, data, part, at);

		/* JFFS2 lets a signal interrupt a write that collects garbage. */
		if (done < 0 && errno == EINTR)
			continue;
		if (done <= 0 && writing)
			return false;
		if (done > 0)
			part = (size_t)done;
		else
			memset(data, 0, part);
		position += part;
		data += part;
		size -= part;
	}
	return true;
}

/* Ends with the checksum of the chunk's header, which ties the entry to that one chunk. */
static uint64_t entry_seed(const struct kept_ring *ring, const uint8_t *chunk)
{
	return checksum(ring->id, chunk, CHUNK_HEADER_SIZE);
}

static void take_note(struct kept_ring *ring, const struct kept_entry *entry)
{
	if (entry->flags & KEPT_CHECKPOINT)
		ring->checkpoint = max_u64(ring->checkpoint, entry->position);
	if (entry->position < ring->newest)
		return;
	ring->newest = entry->position;
	ring->head = kept_entry_end(entry);
	ring->samples = entry->samples_before + entry->samples;
}

/* Copies an entry's fields to the file's byte order, or from it. */
static void copy_fields(void *to, const void *from)
{
	const size_t wide = offsetof(struct kept_entry, samples);

	memcpy(to, from, ENTRY_FIELDS_SIZE);
	if (NATIVE_BIG_ENDIAN) {
		words_swap(to, wide, sizeof(uint64_t));
		words_swap((char *)to + wide, ENTRY_FIELDS_SIZE - wide, sizeof(uint32_t));
	}
}

int kept_ring_append(struct kept_ring *ring, struct bytes chunk, struct error *err)
{
	struct kept_entry entry = { ring->head, ring->samples, 0, ring->next_flags, { 0 } };
	uint8_t header[KEPT_ENTRY_HEADER_SIZE];

	if (!chunk_parse_header(chunk.data, &entry.chunk))
		return 0;

	if (sizeof(header) + chunk.size > ring->capacity)
		return fail(err, "the ring is too small for these events\nraise --size");
	if (entry.chunk.kind == CHUNK_SAMPLES)
		entry.samples = ring->next_samples;
	copy_fields(header, &entry);
	checksum_append(entry_seed(ring, chunk.data), header, ENTRY_FIELDS_SIZE);
	if (!transfer(ring, entry.position, header, sizeof(header), true) ||
	    !transfer(ring, entry.position + sizeof(header), (uint8_t *)(uintptr_t)chunk.data,
		      chunk.size, true))
		return kept_ring_fail_to_write(err);
	ring->next_flags = 0;
	ring->next_samples -= entry.samples;
	take_note(ring, &entry);
	return 0;
}

static bool parse_prefix(const struct kept_ring *ring, const uint8_t *prefix,
			 struct kept_entry *entry)
{
	const uint8_t *chunk = prefix + KEPT_ENTRY_HEADER_SIZE;

	copy_fields(entry, prefix);
	return chunk_parse_header(chunk, &entry->chunk) &&
	       checksum_holds(entry_seed(ring, chunk), prefix, ENTRY_FIELDS_SIZE) &&
	       entry->position < MOST_POSITION;
}

/* With `any_lap`, an entry counts if it belongs at its place in the file, whenever it was put. */
static bool search(const struct kept_ring *ring, uint64_t position, uint64_t end, bool any_lap,
		   struct kept_entry *entry)
{
	uint8_t block[SEARCH_STEP + KEPT_ENTRY_PREFIX_SIZE];
	const uint8_t *syncs = block + KEPT_ENTRY_HEADER_SIZE;

	/* Mostly it is right there. */
	for (size_t step = 1; position < end; position += step, step = SEARCH_STEP) {
		step = min_u64(step, end - position);
		transfer(ring, position, block, step + KEPT_ENTRY_PREFIX_SIZE, false);
		for (size_t at = 0;
		     (at += chunk_find_sync((struct bytes){ syncs + at, step - at })) < step;
		     at++) {
			if (parse_prefix(ring, block + at, entry) &&
			    (any_lap ? entry->position % ring->capacity : entry->position) ==
				    position + at)
				return true;
		}
	}
	return false;
}

void kept_ring_survey(struct kept_ring *ring)
{
	struct kept_entry entry;

	for (uint64_t offset = 0; search(ring, offset, ring->capacity, true, &entry);) {
		take_note(ring, &entry);
		offset = entry.position % ring->capacity + kept_entry_end(&entry) - entry.position;
	}
}

bool kept_ring_find(const struct kept_ring *ring, uint64_t position, uint64_t end,
		    struct kept_entry *entry)
{
	return search(ring, position, end, false, entry);
}

bool kept_ring_load(const struct kept_ring *ring, struct kept_entry *entry, uint8_t *out)
{
	struct chunk *chunk = &entry->chunk;

	/* The header that was checked stays in force, so a later lap's payload cannot pass. */
	chunk->payload = out + CHUNK_HEADER_SIZE;
	transfer(ring, entry->position + KEPT_ENTRY_HEADER_SIZE, out, chunk_size(chunk), false);
	return chunk_payload_holds(chunk) || chunk_repair_payload(chunk, out);
}

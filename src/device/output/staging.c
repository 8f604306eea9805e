#include "device/output/staging.h"

/* Entries never wrap, and the head never catches up with the tail. */
struct entry_header {
	uint32_t size; /* or WRAPPED: the next entry is at the start */
	uint32_t kind;
};

#define WRAPPED UINT32_MAX
#define NO_ROOM SIZE_MAX

static struct entry_header *header_at(const struct staging *staging, size_t offset)
{
	return (void *)(staging->memory + offset);
}

static size_t entry_size(size_t size)
{
	return sizeof(struct entry_header) + align_up(size, 8);
}

size_t staging_used(const struct staging *staging)
{
	size_t head = staging->head;
	size_t tail = staging->tail;

	return head >= tail ? head - tail : staging->size - tail + head;
}

static size_t find_room(const struct staging *staging, size_t size)
{
	size_t head = staging->head;
	size_t tail = staging->tail;
	size_t needed = entry_size(size);

	if (head < tail)
		return needed < tail - head ? head : NO_ROOM;
	if (needed < staging->size - head)
		return head;
	return needed < tail ? 0 : NO_ROOM;
}

bool staging_has_room(const struct staging *staging, size_t size)
{
	return staging->count ? find_room(staging, size) != NO_ROOM
			      : entry_size(size) < staging->size;
}

void *staging_reserve(struct staging *staging, size_t size, uint32_t kind)
{
	if (!staging->count)
		staging->head = staging->tail = 0;

	size_t offset = find_room(staging, size);

	if (offset == NO_ROOM)
		return NULL;
	header_at(staging, staging->head)->size = WRAPPED;
	*header_at(staging, offset) = (struct entry_header){ (uint32_t)size, kind };
	staging->reserved_at = offset;
	return header_at(staging, offset) + 1;
}

void staging_commit(struct staging *staging)
{
	staging->head =
		staging->reserved_at + entry_size(header_at(staging, staging->reserved_at)->size);
	staging->count++;
}

bool staging_front(struct staging *staging, struct staged *entry)
{
	if (!staging->count)
		return false;
	if (header_at(staging, staging->tail)->size == WRAPPED)
		staging->tail = 0;

	const struct entry_header *header = header_at(staging, staging->tail);

	*entry = (struct staged){ header->kind, { (const void *)(header + 1), header->size } };
	return true;
}

void staging_pop(struct staging *staging)
{
	staging->tail += entry_size(header_at(staging, staging->tail)->size);
	staging->count--;
}

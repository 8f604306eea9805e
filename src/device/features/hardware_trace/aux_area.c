#include "device/features/hardware_trace/aux_area.h"

#include <sys/mman.h>
#include <unistd.h>

bool aux_area_map(struct aux_area *area, int fd)
{
	area->data = ring_map_aux(area->ring, fd, area->size, area->overwrites);
	if (area->data)
		ring_touch(area->data, area->size);
	return area->data;
}

void aux_area_unmap(struct aux_area *area)
{
	if (area->data)
		munmap((void *)(uintptr_t)area->data, area->size);
	area->data = NULL;
}

static unsigned long read_head(const struct aux_area *area)
{
	return ring_load_head(&area->ring->control->aux_head);
}

static void begin(struct aux_area *area, uint64_t offset, uint64_t size, uint64_t reference)
{
	area->buffer.offset = offset;
	area->buffer.total_size = size;
	area->buffer.position = 0;
	area->buffer.reference = reference;
}

void aux_area_begin_new(struct aux_area *area, uint64_t reference)
{
	uint64_t tail = area->buffer.offset + area->buffer.total_size;

	begin(area, tail, read_head(area) - (unsigned long)tail, reference);
}

static bool is_blank_from(const struct aux_area *area, uint64_t offset)
{
	while (offset < area->size && !area->data[offset])
		offset++;
	return offset == area->size;
}

bool aux_area_was_written(const struct aux_area *area)
{
	return area->data && (read_head(area) || !is_blank_from(area, 0));
}

/*
 * Some units count all that they wrote, and some only say where in the area they are. That one of
 * those has gone round shows only in the bytes after that place.
 */
void aux_area_begin_snapshot(struct aux_area *area, uint64_t size, uint64_t reference)
{
	uint64_t head = read_head(area);

	size = min_u64(size, area->size);
	if (head < size && is_blank_from(area, head + area->size - size))
		size = head;
	begin(area, head - size + (head < size ? area->size : 0), size, reference);
}

bool aux_area_move(struct aux_area *area, struct drain *drain)
{
	struct aux_record *buffer = &area->buffer;

	while (buffer->position < buffer->total_size) {
		uint64_t tail = buffer->offset + buffer->position;
		uint64_t at = tail & (area->size - 1);

		area->filled |= read_head(area) - (unsigned long)tail > area->size - area->size / 8;
		buffer->data.data = area->data + at;
		buffer->data.size =
			min_u64(min_u64(buffer->total_size - buffer->position, area->size - at),
				AUX_PIECE_SIZE);
		/* The trace can wait in its area, which switches and samples cannot. */
		if (!drain_try_put(drain, aux_record_build(drain_buffer(drain), buffer)))
			return false;
		buffer->position += buffer->data.size;
		if (!area->overwrites)
			ring_store_tail(&area->ring->control->aux_tail, tail + buffer->data.size);
	}
	return true;
}

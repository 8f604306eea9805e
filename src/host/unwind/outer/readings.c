#include "host/unwind/outer/readings.h"

#define READING_LIFE (250 * MILLISECOND)
#define MOST_HELD (256 * MIB)
#define LARGEST_READING (16 * MIB)

static void drop_oldest(struct readings *readings)
{
	struct stack_reading *reading = readings->oldest;

	if (reading->later)
		reading->later->earlier = NULL;
	else
		map_remove(&readings->newest, reading->tid, 0);
	readings->oldest = reading->next_to_go;
	if (!readings->oldest)
		readings->last = NULL;
	readings->size -= sizeof(*reading) + reading->bytes.count;
	free(reading->bytes.items);
	free(reading);
}

void readings_free(struct readings *readings)
{
	while (readings->oldest)
		drop_oldest(readings);
	map_free(&readings->newest);
}

static struct stack_reading *begin_reading(struct readings *readings,
					   const struct outer_stack_record *piece, uint64_t time)
{
	union map_value *newest = map_slot(&readings->newest, piece->tid, 0);
	struct stack_reading *reading = HEAP_NEW(struct stack_reading);

	reading->time = time;
	reading->tid = piece->tid;
	reading->dump = (struct dump){ .start = piece->address, .word_size = piece->word_size };
	reading->earlier = newest->pointer;
	if (reading->earlier)
		reading->earlier->later = reading;
	newest->pointer = reading;
	*(readings->last ? &readings->last->next_to_go : &readings->oldest) = reading;
	readings->last = reading;
	readings->size += sizeof(*reading);
	return reading;
}

void readings_add(struct readings *readings, const struct outer_stack_record *piece)
{
	uint64_t time = piece->time + ((uint64_t)(piece->flags & OUTER_STACK_DELAY_MASK)
				       << OUTER_STACK_DELAY_SHIFT);
	size_t size = piece->header.size - sizeof(*piece);
	struct stack_reading *reading = readings->last;

	if (!size)
		return;
	if (!reading || reading->tid != piece->tid || reading->time != time ||
	    reading->dump.start + reading->bytes.count != piece->address ||
	    reading->bytes.count > LARGEST_READING)
		reading = begin_reading(readings, piece, time);
	VECTOR_RESERVE(&reading->bytes, reading->bytes.count + size);
	memcpy(reading->bytes.items + reading->bytes.count, piece->words, size);
	reading->bytes.count += size;
	reading->dump.bytes = (struct bytes){ reading->bytes.items, reading->bytes.count };
	reading->junction = 0;
	readings->size += size;
	while (readings->size > MOST_HELD)
		drop_oldest(readings);
}

void readings_expire(struct readings *readings, uint64_t time)
{
	while (readings->oldest && readings->oldest->time + READING_LIFE < time)
		drop_oldest(readings);
}

void readings_around(const struct readings *readings, uint32_t tid, uint64_t time,
		     struct stack_reading **before, struct stack_reading **after)
{
	*after = NULL;
	*before = map_get(&readings->newest, tid, 0).pointer;
	while (*before && (*before)->time >= time) {
		*after = *before;
		*before = (*before)->earlier;
	}
}

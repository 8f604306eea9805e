#include "host/input/perfdata/inflater.h"

#include <zstd.h>

#include "base/heap.h"
#include "host/input/perfdata/file_order.h"

struct inflater {
	ZSTD_DStream *stream;
	ZSTD_inBuffer in;
	bool big_endian;
	bool broken;
	uint64_t damage;
	size_t start;
	size_t end;
	_Alignas(8) uint8_t buffer[512 * KIB];
};

struct inflater *inflater_create(bool big_endian)
{
	struct inflater *inflater = HEAP_NEW(struct inflater);

	inflater->stream = ZSTD_createDStream();
	inflater->big_endian = big_endian;
	inflater->broken = !inflater->stream;
	return inflater;
}

void inflater_destroy(struct inflater *inflater)
{
	if (inflater)
		ZSTD_freeDStream(inflater->stream);
	free(inflater);
}

void inflater_feed(struct inflater *inflater, struct bytes piece)
{
	if (inflater->broken)
		inflater->damage += piece.size;
	else
		inflater->in = (ZSTD_inBuffer){ piece.data, piece.size, 0 };
}

static void give_up(struct inflater *inflater)
{
	inflater->damage += max_u64(inflater->in.size - inflater->in.pos, 1);
	inflater->broken = true;
	inflater->start = inflater->end = 0;
}

/* Returns whether any input was used or any output made. */
static bool inflate_more(struct inflater *inflater)
{
	size_t kept = inflater->end - inflater->start;
	size_t taken = inflater->in.pos;
	ZSTD_outBuffer out = { inflater->buffer, sizeof(inflater->buffer), kept };

	if (inflater->start)
		memmove(inflater->buffer, inflater->buffer + inflater->start, kept);
	inflater->start = 0;
	if (ZSTD_isError(ZSTD_decompressStream(inflater->stream, &out, &inflater->in))) {
		give_up(inflater);
		return false;
	}
	inflater->end = out.pos;
	if (out.pos < out.size && inflater->in.pos == inflater->in.size)
		inflater->in = (ZSTD_inBuffer){ 0 };
	return out.pos > kept || inflater->in.pos > taken;
}

struct bytes inflater_next(struct inflater *inflater)
{
	while (!inflater->broken) {
		struct perf_event_header header;
		const uint8_t *next = inflater->buffer + inflater->start;
		size_t held = inflater->end - inflater->start;

		if (held >= sizeof(header)) {
			header = stored_header(next, inflater->big_endian);
			if (header.size < sizeof(header)) {
				give_up(inflater);
				break;
			}
			if (header.size <= held) {
				inflater->start += header.size;
				return (struct bytes){ next, header.size };
			}
		}
		if (!inflater->in.src || !inflate_more(inflater))
			break;
	}
	inflater->in = (ZSTD_inBuffer){ 0 };
	return (struct bytes){ 0 };
}

uint64_t inflater_take_damage(struct inflater *inflater)
{
	uint64_t damage = inflater->damage;

	inflater->damage = 0;
	return damage;
}

bool inflater_is_midway(const struct inflater *inflater)
{
	return inflater->start != inflater->end;
}

#include "host/output/pprof/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/heap.h"

#define WITH_GZIP_WRAPPER 16
#define MEMORY_LEVEL 8

struct gzip {
	z_stream stream;
	struct printer *out;
};

struct gzip *gzip_open(struct printer *out, struct error *err)
{
	struct gzip *gzip = HEAP_NEW(struct gzip);

	gzip->out = out;
	if (deflateInit2(&gzip->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
			 MAX_WBITS + WITH_GZIP_WRAPPER, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK)
		return gzip;
	free(gzip);
	fail(err, "out of memory");
	return NULL;
}

static void compress_all(struct gzip *gzip, int flush)
{
	uint8_t room[16384];

	do {
		gzip->stream.next_out = room;
		gzip->stream.avail_out = sizeof(room);
		deflate(&gzip->stream, flush);
		print_bytes(gzip->out, room, sizeof(room) - gzip->stream.avail_out);
	} while (!gzip->stream.avail_out);
}

void gzip_write(struct gzip *gzip, const void *data, size_t size)
{
	gzip->stream.next_in = data;
	gzip->stream.avail_in = (uInt)size;
	compress_all(gzip, Z_NO_FLUSH);
}

void gzip_close(struct gzip *gzip)
{
	compress_all(gzip, Z_FINISH);
	deflateEnd(&gzip->stream);
	free(gzip);
}

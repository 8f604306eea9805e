/* Reads through gzip and zstd. */
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/heap.h"
#include "host/input/transfer/transfer.h"
#include "read/opening.h"

#define GZIP_FRAMING 16

struct expansion {
	bool is_gzip;
	bool has_failed;
	z_stream gzip;
	ZSTD_DStream *zstd;
};

static bool expand_gzip(struct expansion *state, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
	z_stream *stream = &state->gzip;

	if (!state->is_gzip && inflateInit2(stream, MAX_WBITS + GZIP_FRAMING) != Z_OK)
		return false;
	state->is_gzip = true;
	stream->next_in = in->src;
	stream->avail_in = (uInt)in->size;
	stream->next_out = out->dst;
	stream->avail_out = (uInt)out->size;

	int status = inflate(stream, Z_SYNC_FLUSH);

	in->pos = in->size - stream->avail_in;
	out->pos = out->size - stream->avail_out;
	/* Another member may follow. */
	return status == Z_STREAM_END ? inflateReset(stream) == Z_OK
				      : status == Z_OK || status == Z_BUF_ERROR;
}

static bool expand_zstd(struct expansion *state, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
	if (!state->zstd)
		state->zstd = ZSTD_createDStream();
	return state->zstd && !ZSTD_isError(ZSTD_decompressStream(state->zstd, out, in));
}

/* Damage ends the input, which then reads as one that was cut. */
static long read_expanded(struct input *input, void *to, size_t size,
			  bool (*expand)(struct expansion *, ZSTD_inBuffer *, ZSTD_outBuffer *))
{
	struct expansion *state = input->context;
	ZSTD_outBuffer out = { to, min_u64(size, MIB), 0 };

	/*
	 * Output that the decompressor still holds is taken before more is read, since a pipe may
	 * have no more for now.
	 */
	for (size_t wanted = 0; !out.pos && !state->has_failed; wanted = 1) {
		struct bytes data = input_peek(input->inner, wanted);
		ZSTD_inBuffer in = { data.data, min_u64(data.size, MIB), 0 };

		if (data.size < wanted)
			break;
		state->has_failed = !expand(state, &in, &out);
		input_skip(input->inner, in.pos);
	}
	return (long)out.pos;
}

static long read_gzip(struct input *input, void *out, size_t size)
{
	return read_expanded(input, out, size, expand_gzip);
}

static long read_zstd(struct input *input, void *out, size_t size)
{
	return read_expanded(input, out, size, expand_zstd);
}

static void release(struct input *input)
{
	struct expansion *state = input->context;

	if (state->is_gzip)
		inflateEnd(&state->gzip);
	ZSTD_freeDStream(state->zstd);
}

struct input *compressed_open(struct input *input)
{
	const char *packer = opening_packer(input_peek(input, 8));

	if (!packer || (strcmp(packer, "gzip") != 0 && strcmp(packer, "zstd") != 0))
		return input;
	return input_filter(input, *packer == 'g' ? read_gzip : read_zstd, release,
			    sizeof(struct expansion));
}

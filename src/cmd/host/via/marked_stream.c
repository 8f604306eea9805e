#include "cmd/host/via/marked_stream.h"

#include <sys/random.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cmd/host/via/board_text.h"

void marked_stream_choose_mark(char mark[MARK_SIZE + 1])
{
	uint64_t random = clock_now();

	(void)!getrandom(&random, sizeof(random), 0);
	mark[0] = '@';
	text_from_hex_bytes(mark + 1, (const uint8_t *)&random, sizeof(random));
}

void marked_stream_read(struct marked_stream *stream)
{
	stream->end -= stream->start;
	memmove(stream->buffer, stream->buffer + stream->start, stream->end);
	stream->start = 0;

	ssize_t size = read(stream->fd, stream->buffer + stream->end,
			    sizeof(stream->buffer) - stream->end);

	if (size > 0)
		stream->end += (size_t)size;
	else
		marked_stream_close(stream);
}

/* How many bytes come before a mark, or before a last few that may be the start of one. */
static size_t plain_size(struct bytes left, const char *mark)
{
	const uint8_t *end = left.data + left.size, *at = left.data;

	while ((at = memchr(at, mark[0], (size_t)(end - at))) &&
	       memcmp(at, mark, min_size((size_t)(end - at), MARK_SIZE)) != 0)
		at++;
	return at ? (size_t)(at - left.data) : left.size;
}

static enum piece_kind take_plain(struct marked_stream *stream, struct bytes *piece)
{
	enum piece_kind kind = stream->in_message ? PIECE_MESSAGE : PIECE_PLAIN;
	const uint8_t *newline = stream->in_message ? memchr(piece->data, '\n', piece->size) : NULL;

	if (newline) {
		piece->size = (size_t)(newline + 1 - piece->data);
		stream->in_message = false;
	} else if ((stream->is_text || stream->in_message) && stream->fd >= 0 &&
		   stream->start + piece->size == stream->end) {
		piece->size -= board_text_unfinished(*piece);
	}
	stream->start += piece->size;
	return piece->size ? kind : PIECE_NONE;
}

enum piece_kind marked_stream_next(struct marked_stream *stream, const char *mark,
				   struct bytes *piece)
{
	for (;;) {
		uint8_t *start = stream->buffer + stream->start;
		size_t left = stream->end - stream->start;

		*piece = (struct bytes){ start, plain_size((struct bytes){ start, left }, mark) };
		if (piece->size)
			return take_plain(stream, piece);
		if (left <= MARK_SIZE)
			return PIECE_NONE;
		stream->in_message = start[MARK_SIZE] == ':';
		if (stream->in_message) {
			stream->start += MARK_SIZE + 1;
			continue;
		}

		uint8_t *end = memchr(start, '\n', min_size(left, MARKED_LINE_SIZE));

		if (!end && left < MARKED_LINE_SIZE)
			return PIECE_NONE;
		end = end ? end : start + MARK_SIZE;
		*end = '\0';
		*piece = (struct bytes){ start + MARK_SIZE, (size_t)(end - start) - MARK_SIZE };
		stream->start += (size_t)(end + 1 - start);
		return PIECE_LINE;
	}
}

void marked_stream_close(struct marked_stream *stream)
{
	if (stream->fd >= 0)
		close(stream->fd);
	stream->fd = -1;
}

/* One output of the board, taken apart into plain bytes and the lines that start with a mark. */
#ifndef CMD_HOST_VIA_MARKED_STREAM_H
#define CMD_HOST_VIA_MARKED_STREAM_H

#include "base/common.h"

#define MARK_SIZE 17
#define MARKED_LINE_SIZE 512

/* Start with all zeros and `fd`. */
struct marked_stream {
	int fd;		 /* -1 once it has ended */
	bool is_text;	 /* its plain pieces are not to end within a character */
	bool in_message; /* the bytes up to the next newline or mark are a message's */
	size_t start;	 /* the buffer holds unread bytes from here to `end` */
	size_t end;
	uint8_t buffer[32768];
};

enum piece_kind {
	PIECE_NONE, /* more has to be read */
	PIECE_PLAIN,
	PIECE_MESSAGE, /* a part of a line that began with the mark and a ':' */
	PIECE_LINE,    /* another marked line, as a string without the mark; empty if too long */
};

/* A word that needs no quotes, and that no recording or file holds by chance. */
void marked_stream_choose_mark(char mark[MARK_SIZE + 1]);

/* Reads once. Call it when marked_stream_next() has given all that it can. */
void marked_stream_read(struct marked_stream *stream);

/* The piece lasts until the next read. */
enum piece_kind marked_stream_next(struct marked_stream *stream, const char *mark,
				   struct bytes *piece);

void marked_stream_close(struct marked_stream *stream);

#endif

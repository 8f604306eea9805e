/* Buffered bytes from a file or a pipe, with a look ahead, so that content can decide a format. */
#ifndef READ_INPUT_H
#define READ_INPUT_H

#include "format/stream.h"

struct input {
	/* Returns the number of bytes read: at least one, 0 at the end, or -1 with errno. */
	long (*read)(struct input *input, void *out, size_t size);
	void (*release)(struct input *input); /* frees what `read` holds; may be NULL */
	void *context;			      /* for `read` and `release` */
	size_t context_size;
	struct input *inner;  /* what a filter reads */
	uint64_t inner_start; /* the position in `inner` at which the filter began */

	char *name; /* for messages */
	int fd;
	bool seekable;	      /* a file or a block device that is read as it is */
	uint64_t size;	      /* when seekable */
	uint64_t position;    /* of the next byte that input_peek() shows */
	int error_number;     /* of a failed read, which also ends the input */
	struct source *owner; /* if set, its before_wait() is called before a read blocks */

	uint8_t *buffer;
	size_t capacity;
	size_t start; /* the buffer holds unread bytes from here to `end` */
	size_t end;
	bool sought; /* nothing was read since the last seek */
};

/* "-" is standard input. */
struct input *input_open(const char *path, struct error *err);

/* An input that `read` fills. */
struct input *input_create(const char *name, long (*read)(struct input *, void *, size_t),
			   void (*release)(struct input *), void *context);

/*
 * An input that `read` fills from the rest of `inner`, which it takes over. Its context starts as
 * `context_size` zeros, and again so after input_rewind(), which calls `release` first.
 */
struct input *input_filter(struct input *inner, long (*read)(struct input *, void *, size_t),
			   void (*release)(struct input *), size_t context_size);

void input_close(struct input *input);

/*
 * Shows the next `size` bytes or more, and fewer only at the end. It waits for no more than
 * `size`. The bytes last until the next call on this input, and their address is
 * aligned to 8 where their position is.
 */
struct bytes input_peek(struct input *input, size_t size);

/* Passes over bytes, whether or not they were shown. Returns false if the input ended first. */
bool input_skip(struct input *input, uint64_t size);

/* A seekable input can start again, and so can a filter over one. */
bool input_can_rewind(const struct input *input);
void input_rewind(struct input *input);

/* A kind of file that holds records. */
struct source_kind {
	/* `head` is the input's first 16 bytes or more, and fewer only if that is all of it. */
	bool (*recognizes)(struct bytes head);
	/* Takes `input` over, also when it fails. */
	struct source *(*open)(struct input *input, const struct notifier *notifier,
			       struct error *err);
};

#endif

/* Finds where a recording starts in an input, or says what else the input is. */
#ifndef READ_OPENING_H
#define READ_OPENING_H

#include "read/input.h"

/* No more than this may come before a recording. */
#define NOISE_LIMIT (16 * MIB)

/* The caller's means to read a recording that came as text. Each _open takes its input over. */
struct opening_filters {
	bool (*console_log_starts)(struct bytes text); /* whether a line of armor starts here */
	struct input *(*console_log_open)(struct input *text); /* gives what the armor holds */
	struct input *(*line_ends_open)(struct input *input);  /* turns each CR LF back into LF */
};

/* What the first bytes of a recording say. */
struct preamble {
	unsigned version; /* the latest, if they are damaged */
	uint64_t damaged_bytes;
};

/*
 * Returns an input that stands at the first chunk: `input` itself, or a filter over it. Takes
 * `input` over, also when it fails. With NULL
 * for `filters`, it fails on a recording that came as text.
 */
struct input *opening_find(struct input *input, const struct opening_filters *filters,
			   struct preamble *preamble, const struct notifier *notifier,
			   struct error *err);

/* The program that made a file which starts so, such as "gzip"; or NULL. */
const char *opening_packer(struct bytes head);

#endif

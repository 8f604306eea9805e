/* Finds where a recording starts in an input, or says what else the input is. */
#ifndef READ_OPENING_H
#define READ_OPENING_H

#include "read/input.h"

/* No more than this may come before a recording. */
#define NOISE_LIMIT (16 * MIB)

/*
 * Returns an input that stands at the first chunk: `input` itself, or a filter over it. Takes
 * `input` over, also when it fails. Adds any damage to the preamble to `*damaged_bytes`.
 */
struct input *opening_find(struct input *input, uint64_t *damaged_bytes,
			   const struct notifier *notifier, struct error *err);

/* The program that made a file which starts so, such as "gzip"; or NULL. */
const char *opening_packer(struct bytes head);

/* Filters that undo what happened on the way. A device build has none; see src/host/input/transfer.
 */
OPTIONAL struct input *compressed_open(struct input *input); /* gives `input` if it is not */
OPTIONAL struct input *line_ends_open(struct input *input);
OPTIONAL struct input *console_log_open(struct input *text);
OPTIONAL bool console_log_starts(struct bytes text);

#endif

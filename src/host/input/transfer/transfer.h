/*
 * Filters that undo what happened to a recording on its way from the device. Each takes its input
 * over, and returns one that gives the original bytes.
 */
#ifndef HOST_INPUT_TRANSFER_TRANSFER_H
#define HOST_INPUT_TRANSFER_TRANSFER_H

#include "read/input.h"

/* For gzip and zstd. It returns `input` itself if that is neither. */
struct input *compressed_open(struct input *input);

/* For a recording in which a terminal put CR before each LF. */
struct input *line_ends_open(struct input *input);

/* For a console log that holds the armored lines of a recording. */
struct input *console_log_open(struct input *text);

/* Whether `text` starts with such a line. */
bool console_log_starts(struct bytes text);

#endif

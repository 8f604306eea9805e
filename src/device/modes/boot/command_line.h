/* The kernel's command line. A word with a dot in its name never reaches init in any other way. */
#ifndef DEVICE_MODES_BOOT_COMMAND_LINE_H
#define DEVICE_MODES_BOOT_COMMAND_LINE_H

#include "base/common.h"

/* Words without their quotes, each ended by a NUL, and then an empty one. */
struct command_line {
	char words[8192];
};

/* Takes the words before "--". Without /proc there are none. */
void command_line_read(struct command_line *line);
void command_line_split(struct command_line *line, const char *text);

/* What follows `prefix` in the first word after `previous` that starts so; or NULL. */
const char *command_line_next(const struct command_line *line, const char *previous,
			      const char *prefix);

/* The same for the last such word, which is the one that counts for the kernel. */
const char *command_line_last(const struct command_line *line, const char *prefix);

#endif

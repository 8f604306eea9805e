/* Lines for the board's shell, put together piece by piece. */
#ifndef CMD_HOST_VIA_SHELL_TEXT_H
#define CMD_HOST_VIA_SHELL_TEXT_H

#include "base/heap.h"

/* All zeros is an empty one; free(text.letters.items) releases it. It has no NUL at its end. */
struct shell_text {
	VECTOR(char) letters;
};

/* Adds shell code as it is. */
void shell_text_add(struct shell_text *text, const char *code);
void shell_text_add_all(struct shell_text *text, const struct shell_text *more);

/* Adds `word` in quotes, so that the shell gives it back unchanged. No space comes before it. */
void shell_text_quote(struct shell_text *text, const char *word);

/* Adds a quoted format, all in printable ASCII, for which printf prints `bytes`. */
void shell_text_escape(struct shell_text *text, struct bytes bytes);

#endif

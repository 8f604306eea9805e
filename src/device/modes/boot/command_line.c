#include "device/modes/boot/command_line.h"

#include <ctype.h>

#include "base/text.h"
#include "device/kernel/procfs.h"

void command_line_split(struct command_line *line, const char *text)
{
	const char *end = line->words + sizeof(line->words) - 2;
	char *word = line->words;
	bool quoted = false;

	for (char *out = word;; text++) {
		bool last = !*text || out >= end;

		if (!last && *text == '"') {
			quoted = !quoted;
		} else if (!last && (quoted || !isspace((unsigned char)*text))) {
			*out++ = *text;
		} else if (out > word) {
			*out++ = '\0';
			if (text_equal(word, "--"))
				break;
			word = out;
		}
		if (last)
			break;
	}
	*word = '\0';
}

void command_line_read(struct command_line *line)
{
	char text[sizeof(line->words)];

	command_line_split(line,
			   file_read_text(procfs(), "cmdline", text, sizeof(text)) ? text : "");
}

const char *command_line_next(const struct command_line *line, const char *previous,
			      const char *prefix)
{
	const char *word = previous ? strchr(previous, '\0') + 1 : line->words;

	while (*word && !text_after(word, prefix))
		word += strlen(word) + 1;
	return *word ? word + strlen(prefix) : NULL;
}

const char *command_line_last(const struct command_line *line, const char *prefix)
{
	const char *last = NULL;

	for (const char *next; (next = command_line_next(line, last, prefix));)
		last = next;
	return last;
}

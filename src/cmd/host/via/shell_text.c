#include "cmd/host/via/shell_text.h"

#include <string.h>

static void add_letter(struct shell_text *text, char letter)
{
	*VECTOR_ADD(&text->letters) = letter;
}

void shell_text_add(struct shell_text *text, const char *code)
{
	while (*code)
		add_letter(text, *code++);
}

void shell_text_add_all(struct shell_text *text, const struct shell_text *more)
{
	for (size_t i = 0; i < more->letters.count; i++)
		add_letter(text, more->letters.items[i]);
}

void shell_text_quote(struct shell_text *text, const char *word)
{
	add_letter(text, '\'');
	for (; *word; word++) {
		add_letter(text, *word);
		/* Where ssh has a terminal, it takes a '~' that starts a line for its own. */
		if (strchr("'\r\n", *word))
			shell_text_add(text, *word == '\'' ? "\\''" : "''");
	}
	add_letter(text, '\'');
}

void shell_text_escape(struct shell_text *text, struct bytes bytes)
{
	bool after_escape = false;

	add_letter(text, '\'');
	for (const uint8_t *byte = bytes.data; byte < bytes.data + bytes.size; byte++) {
		/* A digit would lengthen the escape before it, and a '-' could start an option. */
		after_escape = *byte < ' ' || *byte > '~' || strchr("%'-\\", *byte) ||
			       (after_escape && *byte >= '0' && *byte <= '9');
		if (!after_escape) {
			add_letter(text, (char)*byte);
			continue;
		}
		/* Some printfs take "\45" for the '%' of a conversion. */
		if (*byte == '%') {
			shell_text_add(text, "%%");
			continue;
		}
		add_letter(text, '\\');
		for (int shift = *byte >= 0100 ? 6 : *byte >= 010 ? 3 : 0; shift >= 0; shift -= 3)
			add_letter(text, (char)('0' + (*byte >> shift & 7)));
	}
	add_letter(text, '\'');
}

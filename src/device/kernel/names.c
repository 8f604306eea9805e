#include "device/kernel/names.h"

#include <string.h>
#include <strings.h>

/* What follows the pattern's first element if that matches `letter`, or NULL. */
static const char *match_letter(const char *pattern, char letter)
{
	const char *end = *pattern == '[' ? strchr(pattern, ']') : NULL;

	if (!end)
		return *pattern == '?' || *pattern == letter ? pattern + 1 : NULL;

	bool negated = pattern[1] == '!' || pattern[1] == '^';
	bool found = false;

	for (pattern += 1 + negated; pattern < end; pattern++) {
		char low = *pattern;

		if (pattern[1] == '-' && pattern + 2 < end)
			pattern += 2;
		found |= low <= letter && letter <= *pattern;
	}
	return found != negated ? end + 1 : NULL;
}

bool name_matches(const char *pattern, const char *name)
{
	const char *after_star = NULL;
	const char *retry = NULL;

	while (*name) {
		if (*pattern == '*') {
			after_star = ++pattern;
			retry = name;
		} else if ((pattern = match_letter(pattern, *name))) {
			name++;
		} else if (after_star) {
			pattern = after_star;
			name = ++retry;
		} else {
			return false;
		}
	}
	return !pattern[strspn(pattern, "*")];
}

bool name_is_pattern(const char *name)
{
	return strpbrk(name, "*?[") != NULL;
}

bool names_next(struct name_reader *reader)
{
	size_t length = strcspn(reader->next, " |");

	memcpy(reader->spelling, reader->next, length);
	reader->spelling[length] = '\0';
	reader->entry = reader->next_entry;
	reader->next += length;
	if (*reader->next)
		reader->next_entry += *reader->next++ == ' ';
	return length != 0;
}

int names_find(const char *table, const char *name)
{
	for (struct name_reader reader = { .next = table }; names_next(&reader);)
		if (!strcasecmp(reader.spelling, name))
			return reader.entry;
	return -1;
}

int names_take(const char *table, const char **text)
{
	size_t longest = 0;
	int entry = -1;

	for (struct name_reader reader = { .next = table }; names_next(&reader);) {
		size_t length = strlen(reader.spelling);

		if (length > longest && !strncasecmp(reader.spelling, *text, length) &&
		    (!(*text)[length] || ((*text)[length] == '-' && (*text)[length + 1]))) {
			longest = length;
			entry = reader.entry;
		}
	}
	if (longest)
		*text += longest + ((*text)[longest] == '-');
	return entry;
}

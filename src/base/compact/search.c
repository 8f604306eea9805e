/* Plain sorting and searching for device builds, whose lists and texts are short. */
#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Shell's sort. */
void qsort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	for (size_t gap = count; gap > 1;) {
		gap = gap / 3 + 1;
		for (size_t i = gap; i < count; i++) {
			for (size_t at = i; at >= gap; at -= gap) {
				char *later = (char *)items + at * size;
				char *earlier = later - gap * size;

				if (compare(earlier, later) <= 0)
					break;
				for (size_t byte = 0; byte < size; byte++) {
					char held = earlier[byte];

					earlier[byte] = later[byte];
					later[byte] = held;
				}
			}
		}
	}
}

void *memmem(const void *text, size_t size, const void *part, size_t part_size)
{
	for (const char *at = text; size >= part_size; at++, size--) {
		if (memcmp(at, part, part_size) == 0)
			return (void *)at;
	}
	return NULL;
}

char *strstr(const char *text, const char *part)
{
	return memmem(text, strlen(text), part, strlen(part));
}

size_t strspn(const char *text, const char *letters)
{
	size_t length = 0;

	while (text[length] && strchr(letters, text[length]))
		length++;
	return length;
}

/* strchr() finds the NUL of `letters` too, so this stops at the end of the text. */
size_t strcspn(const char *text, const char *letters)
{
	size_t length = 0;

	while (!strchr(letters, text[length]))
		length++;
	return length;
}

int strncasecmp(const char *a, const char *b, size_t most)
{
	for (; most; most--, a++, b++) {
		int difference = tolower((unsigned char)*a) - tolower((unsigned char)*b);

		if (difference || !*a)
			return difference;
	}
	return 0;
}

int strcasecmp(const char *a, const char *b)
{
	return strncasecmp(a, b, SIZE_MAX);
}

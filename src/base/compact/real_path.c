/* realpath() in a third of musl's size. The caller gives the buffer. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define MOST_LINKS 40

/* `out` has no link and no last slash, so the root is empty. Each step moves a name to it. */
char *realpath(const char *restrict path, char *restrict out)
{
	char rests[2][PATH_SIZE];
	unsigned links = 0;
	size_t length = 0;

	if (*path != '/' && (!*path || !getcwd(out, PATH_SIZE)))
		return NULL;
	if (*path != '/' && out[1])
		length = strlen(out);
	for (const char *end; *path; path = end + (*end == '/')) {
		size_t size = (size_t)((end = strchrnul(path, '/')) - path);
		char *rest = rests[links % 2];

		if (!text_format(out + length, PATH_SIZE - length, "/%.*s", (int)size, path))
			return NULL;

		ssize_t link_size = readlink(out, rest, PATH_SIZE - 1);

		if (link_size > 0) {
			if (++links > MOST_LINKS ||
			    !text_copy(rest + link_size, PATH_SIZE - (size_t)link_size, end))
				return NULL;
			length = *rest == '/' ? 0 : length;
			end = rest;
		} else if (errno != EINVAL) {
			return NULL;
		} else if (size > 2 || strspn(path, ".") < size) {
			length += 1 + size;
		} else if (size == 2) {
			while (length && out[--length] != '/')
				continue;
		}
	}
	out[0] = '/';
	out[length + !length] = '\0';
	return out;
}

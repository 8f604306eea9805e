/* execvp() for device builds, which have text_format() to join its paths with. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

int execvp(const char *command, char *const *words)
{
	const char *folders = getenv("PATH");
	char path[PATH_SIZE];
	int reason = ENOENT;

	if (!command[0] || strchr(command, '/'))
		return execv(command, words);
	for (folders = folders ? folders : "/usr/local/bin:/bin:/usr/bin";; folders++) {
		size_t length = strcspn(folders, ":");

		if (text_format(path, sizeof(path), "%.*s%s%s", (int)length, folders,
				length ? "/" : "", command)) {
			execv(path, words);
			if (errno == EACCES)
				reason = EACCES;
			else if (errno != ENOENT && errno != ENOTDIR)
				return -1;
		}
		folders += length;
		if (!*folders)
			break;
	}
	errno = reason;
	return -1;
}

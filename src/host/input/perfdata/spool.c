#include "host/input/perfdata/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

static const char *spool_folder(void)
{
	const char *folder = getenv("TMPDIR");

	return folder && *folder ? folder : "/tmp";
}

int spool_fail(struct error *err, int number)
{
	return fail_errno(err, number,
			  "cannot use a temporary file in %s\nset TMPDIR to a folder with room",
			  spool_folder());
}

int spool_open(struct error *err)
{
	char path[PATH_SIZE];

	if (!text_format(path, sizeof(path), "%s/perflet-XXXXXX", spool_folder()))
		return spool_fail(err, ENAMETOOLONG);
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0)
		return spool_fail(err, errno);
	unlink(path);
	return fd;
}

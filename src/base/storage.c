#include "base/storage.h"

#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#define FAT_MAGIC 0x4d44
#define EXFAT_MAGIC 0x2011bab0

void storage_warn_if_exposed(const struct notifier *notifier, int fd, const char *path)
{
	struct stat status;

	if (fstat(fd, &status) == 0 && ((status.st_mode & (S_IRGRP | S_IROTH)) ||
					(status.st_uid && status.st_uid != geteuid())))
		notify(notifier,
		       "warning: other users can read %s\n"
		       "its file system ignores modes: write elsewhere, or mount it with fmask=077 "
		       "and your uid",
		       path);
}

void storage_settle_names(int fd)
{
	struct statfs system;

	if (fstatfs(fd, &system) == 0 &&
	    (system.f_type == FAT_MAGIC || system.f_type == EXFAT_MAGIC))
		syncfs(fd);
}

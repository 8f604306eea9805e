/* What not every file system does unasked: keep a file private, and its name after a crash. */
#ifndef BASE_STORAGE_H
#define BASE_STORAGE_H

#include "base/error.h"

/*
 * For a file that was just made with mode 0600. On FAT, exFAT and some network file systems, the
 * mount's options give every file its mode and its owner. `path` names the file or its folder.
 */
void storage_warn_if_exposed(const struct notifier *notifier, int fd, const char *path);

/*
 * Call it after a rename, and before the fsync() that is to save the new name. On FAT, a renamed
 * file is empty on the disk until it is synced itself, and so are the new folders that lead to it.
 */
void storage_settle_names(int fd);

#endif

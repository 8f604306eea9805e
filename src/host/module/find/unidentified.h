/* What can still be checked of a file where a module has no build id and no fingerprint. */
#ifndef HOST_MODULE_FIND_UNIDENTIFIED_H
#define HOST_MODULE_FIND_UNIDENTIFIED_H

#include "host/module/find/finder.h"

/* When these refuse a file, they set `why` if there is something to say. */

/* Whether the file that the host has at the module's own path is the one that ran. */
bool unidentified_is_host_file(const struct module_identity *module, struct error *why);

/* False if the file at `path` is no copy, but the mapped file's inode with other contents. */
bool unidentified_may_be_copy(const struct module_identity *module, const char *path,
			      struct error *why);

/* False if the file is of another architecture, or has no code where code was mapped. */
bool unidentified_fits(const struct module_identity *module, const struct elf_file *file,
		       struct error *why);

/* `fd` is a copy of the container. See finder_find_member(). */
bool unidentified_find_member(const struct module_identity *container, int fd,
			      struct found_member *member);

#endif

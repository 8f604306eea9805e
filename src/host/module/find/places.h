/* Paths at which perflet and other tools keep files, and paths within a copy of a device's file
 * system. */
#ifndef HOST_MODULE_FIND_PLACES_H
#define HOST_MODULE_FIND_PLACES_H

#include "base/file.h"
#include "host/module/find/identity.h"

/*
 * The path of the file that was mapped, without the kernel's " (deleted)". Empty for a module that
 * was never a file.
 */
void device_path(char out[PATH_SIZE], const struct module_identity *module);

/* Each returns false if there is no such place. Whether a file is there is another matter. */

/*
 * In perf's cache, `leaf` is "elf", "debug", "vdso" or "kallsyms". An empty `leaf` gives the path
 * at which old versions of perf kept the file.
 */
bool perf_cache_path(char out[PATH_SIZE], const struct build_id *id, const char *leaf);

/* In debuginfod's client cache, `leaf` is "executable" or "debuginfo". */
bool debuginfod_cache_path(char out[PATH_SIZE], const struct build_id *id, const char *leaf);

/* Where --via keeps what it fetched. A module needs a build id or a fingerprint to be there. */
bool module_cache_folder(char out[PATH_SIZE]);
bool module_cache_path(char out[PATH_SIZE], const struct module_identity *module);

/* Follows `path` as if `root` were "/": no symbolic link or ".." leads out of it. */
bool rooted_path(char out[PATH_SIZE], const char *root, const char *path);

#endif

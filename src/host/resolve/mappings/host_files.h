/*
 * Judges whether the file that this machine has at a mapping's path is the one that was mapped.
 * That is all there is to go by where a stream has no build id and no fingerprint.
 */
#ifndef HOST_RESOLVE_MAPPINGS_HOST_FILES_H
#define HOST_RESOLVE_MAPPINGS_HOST_FILES_H

#include "host/module/find/identity.h"
#include "host/resolve/mappings/wall_clock.h"

/* Start with `catalog` set, and the rest zero. */
struct host_files {
	const struct catalog *catalog;
	struct wall_clock clock;
	size_t properties_seen; /* when `foreign` was worked out */
	bool foreign;
	struct map seen; /* by path and identity */
};

void host_files_free(struct host_files *files);

/* Whether another machine made the recording. */
bool host_files_are_foreign(struct host_files *files);

/* `time` is the mapping's. Of `module`, it takes the path, the file and `foreign`. */
enum host_file host_files_judge(struct host_files *files, const struct module_identity *module,
				uint64_t time);

#endif

/* The paths behind each process's descriptors, as far as the stream has told. */
#ifndef HOST_RESOLVE_STAGES_CALLS_OPEN_FILES_H
#define HOST_RESOLVE_STAGES_CALLS_OPEN_FILES_H

#include "base/map.h"

#define WORKING_FOLDER ((uint32_t)-100) /* AT_FDCWD, which is kept like a descriptor */

struct open_file {
	bool closes_on_exec;
	char path[];
};

/* All zeros is an empty one. */
struct open_files {
	struct map processes;
};

/* NULL if the descriptor is unknown. The result lasts until that descriptor changes. */
const struct open_file *open_files_find(const struct open_files *files, uint32_t pid, uint32_t fd);

/* A NULL `path` forgets the descriptor. */
void open_files_set(struct open_files *files, uint32_t pid, uint32_t fd, const char *path,
		    bool closes_on_exec);

/* Closes the descriptors from `first` to `last`, now or else at the next exec. */
void open_files_close_range(struct open_files *files, uint32_t pid, uint32_t first, uint32_t last,
			    bool at_exec);

void open_files_fork(struct open_files *files, uint32_t parent, uint32_t child);
void open_files_exec(struct open_files *files, uint32_t pid);
void open_files_exit(struct open_files *files, uint32_t pid);

/* Forgets everything. */
void open_files_free(struct open_files *files);

#endif

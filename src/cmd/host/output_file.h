/* Where a host command writes. A regular file is replaced only by a whole new one. */
#ifndef CMD_HOST_OUTPUT_FILE_H
#define CMD_HOST_OUTPUT_FILE_H

#include "base/file.h"
#include "host/output/common/output.h"

struct output_file {
	int fd;
	bool replaces;	      /* `fd` is a temporary file that is to become `path` */
	char path[PATH_SIZE]; /* with links followed */
};

/* `path` is NULL or "-" for standard output. `inputs` ends with NULL; it may be none of them. */
int output_file_open(struct output_file *file, const char *path, const struct output_format *format,
		     const char *const *inputs, struct error *err);

/* One of these two closes it. */
int output_file_commit(struct output_file *file, struct error *err);
void output_file_discard(struct output_file *file);

#endif

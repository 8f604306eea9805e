/* What a full build can read besides a plain recording. */
#ifndef CMD_HOST_READERS_H
#define CMD_HOST_READERS_H

#include "read/opening.h"
#include "read/summary/summary.h"

struct host_readers {
	/* Like input_open(), but takes a folder of perf's for the file with its header. */
	struct input *(*open)(const char *path, struct error *err);
	/* Takes `input` over, and returns it or a filter that decompresses it. */
	struct input *(*decompress)(struct input *input);
	const struct source_kind *perf_data;
	struct opening_filters filters;
	/* Device builds leave a summary to the exit, which saves the code that frees it. */
	void (*free_summary)(struct summary *summary);
};

/* Device builds lack it. A test of its address would keep the code that uses it in their link. */
extern const bool has_host_readers;
extern const struct host_readers host_readers OPTIONAL;

#endif

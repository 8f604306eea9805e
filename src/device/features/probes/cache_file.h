/* The probe cache: a folder with a text file for each build id. docs/probes.md has the format. */
#ifndef DEVICE_FEATURES_PROBES_CACHE_FILE_H
#define DEVICE_FEATURES_PROBES_CACHE_FILE_H

#include "device/features/probes/site.h"

struct cache_file {
	struct build_id_text key;
	char path[PATH_SIZE]; /* of the binary, when it was last scanned or added to */
	struct site_list list;
};

/* Opens the folder. To edit it, this makes it and takes its lock, which closing gives back. */
int cache_open(bool to_edit, struct error *err);

/* A file that is not there, or a `cache` of -1, gives no sites. Free the list whatever happens. */
int cache_file_read(int cache, const char *key, struct cache_file *file, struct error *err);

/* Replaces the file in one step. With no sites, it removes it. */
int cache_file_write(int cache, const struct cache_file *file, struct error *err);

/* Goes through every file. Start from zeros, and read to the end. */
struct cache_walk {
	bool started;
	struct folder_reader folder;
	struct cache_file file;
};

/* A file that cannot be read is passed over, with a notice. */
bool cache_walk_next(struct cache_walk *walk, int cache, const struct notifier *notifier);

#endif

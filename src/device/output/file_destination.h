/* A recording in a file, a pipe, a serial port or a raw partition. */
#ifndef DEVICE_OUTPUT_FILE_DESTINATION_H
#define DEVICE_OUTPUT_FILE_DESTINATION_H

#include <stdatomic.h>

#include "base/file.h"
#include "device/output/destination.h"

struct file_destination {
	struct destination destination;
	int directory; /* that `path` is relative to */
	const char *path;
	int fd;
	bool regular;
	bool provisional;	  /* it still has `provisional_path` as its name */
	atomic_bool commit_asked; /* set it to have the writer thread commit at its next call */
	bool dirty;
	bool ever_synced;
	uint64_t size;
	uint64_t synced_at;
	unsigned stalled_ms; /* for which a reader has taken nothing since the end was due */
	char provisional_path[PATH_SIZE];
};

/* Whether a signal or --duration has ended the recording, so that a wait must end too. */
bool destination_is_to_end(const struct destination *destination);

/* Whether `path` means standard output. */
bool path_is_standard_output(const char *path);

/*
 * A new file is private to its owner and has a provisional name, so that a run that never starts
 * costs no earlier recording. `text` asks for armor, without which a terminal is refused.
 */
int file_destination_open(struct file_destination *file, int directory, const char *path, bool text,
			  struct error *err);

/* Gives the file its name, and renames an earlier one to PATH.old. */
int file_destination_commit(struct file_destination *file, struct error *err);

/* Deletes a file that was never committed. */
int file_destination_close(struct file_destination *file, struct error *err);

#endif

/* Writes the recording that the board sends to this host, as a local `record` would. */
#ifndef CMD_HOST_VIA_RECORDING_COPY_H
#define CMD_HOST_VIA_RECORDING_COPY_H

#include "cmd/host/via/connection.h"
#include "device/output/file_destination.h"
#include "read/summary/summary.h"

struct recording_copy {
	/* Set by the caller, after recording_copy_open(). */
	struct connection *connection;
	bool has_command; /* it goes on when the output has ended */

	struct receiver receiver;
	const char *name; /* as the user gave it */
	struct file_destination file;
	char readable_path[32]; /* leads to a regular file, whatever its name is by now */
	uint64_t max_size;	/* or 0 */
	uint64_t size;		/* of all that has arrived */
	uint64_t first_time;	/* at which any did */
	bool stopped;		/* a write failed, with `failure`; the rest is dropped */
	struct error failure;
	struct summary summary; /* of a regular file, once it is finished */
};

/* `copy` starts as zeros. An earlier file keeps its name until the board has begun to record. */
int recording_copy_open(struct recording_copy *copy, const char *name, uint64_t max_size,
			struct error *err);

/* Call it when no more will arrive. Gives 1 if there is a recording, 0 if none began, or -1. */
int recording_copy_finish(struct recording_copy *copy, struct error *err);

/* The closing line of `record`, for a finished regular file. */
void recording_copy_say_summary(const struct recording_copy *copy);

int recording_copy_close(struct recording_copy *copy, struct error *err);

#endif

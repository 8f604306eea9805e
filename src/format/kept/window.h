/* Copies what a ring holds as a recording, and goes on as the ring does. Nothing here allocates. */
#ifndef FORMAT_KEPT_WINDOW_H
#define FORMAT_KEPT_WINDOW_H

#include "format/kept/kept_ring.h"
#include "format/own_records.h"
#include "format/packer.h"

/* A buffer of this size takes any chunk. */
#define WINDOW_BUFFER_SIZE (CHUNK_MAX_PAYLOAD + CHUNK_OVERHEAD)

enum window_state {
	WINDOW_SEEKING,	   /* passes over all up to a checkpoint */
	WINDOW_DESCRIBING, /* passes over samples, whose tasks may not be described yet */
	WINDOW_OPEN,
};

struct kept_window {
	/* Set these, and the rest to zeros. */
	struct kept_ring ring;
	struct chunk_sink *out;
	uint8_t *buffer;
	size_t buffer_size;
	uint64_t named_to; /* samples from this position on may still lack names; or 0 */
	const struct trigger_record *trigger; /* what the recording starts with; or NULL */

	enum window_state state;
	uint64_t position; /* of the next entry */
	uint64_t previous; /* of the one before */
	uint64_t end;	   /* the head when the copy began */
	uint64_t samples_at_end;
	uint64_t samples; /* how many the ring had had, as of the last entry that was copied */
	uint64_t missed;  /* samples that were overwritten before they could be copied */
	uint32_t sequence;
	bool opened; /* ever */
	bool ended;  /* the event's own end was copied */
};

/* Writes the start of the recording, and all that the ring holds now, or up to `named_to`. */
int window_copy(struct kept_window *window, struct error *err);

/* Reads the numbers of the trigger with which such a file starts. Without one, it sets nothing. */
void window_read_trigger(int fd, struct trigger_record *trigger);

/* Writes what has been appended since. */
int window_follow(struct kept_window *window, struct error *err);

/* Tells of what was missed, and ends the recording in good order unless `reason` is NULL. */
int window_finish(struct kept_window *window, const char *reason, struct error *err);

#endif

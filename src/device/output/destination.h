/* Where a recorder's chunks go. Each kind embeds this in its own state. */
#ifndef DEVICE_OUTPUT_DESTINATION_H
#define DEVICE_OUTPUT_DESTINATION_H

#include "base/shared_number.h"
#include "format/packer.h"

/* The writer thread makes the calls. All but `chunks` may be NULL. */
struct destination {
	/*
	 * A failed write ends the recording, and its errno says how: ENOSPC, EDQUOT, EFBIG and
	 * EPIPE are limits, the rest are errors. The first write is the recording's magic.
	 */
	struct chunk_sink chunks;

	/* The chunks from here on can be read without those before. */
	void (*checkpoint)(struct destination *destination);

	/*
	 * All that was waiting has been written: the time to sync. Gives 1 to be called again at
	 * the next tick even if nothing is written, 0, or -1 as a failed write does.
	 */
	int (*idle)(struct destination *destination, struct error *err);

	/* These do not change once the writer runs, so either thread may read them. */
	uint64_t size_limit; /* or 0 */

	bool armored; /* it takes text: each write is whole lines, and not a whole chunk */
	bool live;    /* someone reads as it is written, and cannot look ahead for names */

	/* The end of --duration on CLOCK_MONOTONIC, or 0. The drain thread sets it. */
	struct shared_number deadline;

	/* These are the writer thread's. */
	bool ending;   /* the last, small chunk comes, and may use the room that was held back */
	bool withheld; /* chunks only wait in memory, so names that come sooner help nobody */
};

#endif

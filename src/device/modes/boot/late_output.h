/*
 * A destination that is not there yet: a file, a partition, a serial port or a kept event. Chunks
 * wait in memory until it is, and follow its path if something is mounted over it after all.
 */
#ifndef DEVICE_MODES_BOOT_LATE_OUTPUT_H
#define DEVICE_MODES_BOOT_LATE_OUTPUT_H

#include <stdatomic.h>

#include "device/modes/boot/place.h"
#include "device/modes/keep/keeper.h"
#include "device/output/file_destination.h"
#include "format/container/armor.h"

/* The least memory to give it: any chunk fits, and so do the machine's first records. */
#define LATE_OUTPUT_LEAST_MEMORY (256 * KIB)

struct late_output {
	struct destination destination;

	/* Set by the owner, with the first members of `place`. */
	const char *path;      /* absolute; or the name of the kept event */
	struct keeper *keeper; /* or NULL */
	bool makes_folder;
	bool armored;
	atomic_int
		watchdog; /* above 0: the watchdog's descriptor, which is told before each write */
	struct place place;

	atomic_bool crowded; /* the memory that is left is for metadata alone */
	struct error why;    /* it is not in place */

	struct builder held;
	struct destination *target; /* NULL while chunks are held */
	struct file_destination file;
	struct armor armor;
	uint64_t next_look;
};

void late_output_start(struct late_output *output, void *memory, size_t size);

/* Returns whether all so far is now at the path. */
bool late_output_place(struct late_output *output, enum urgency urgency);

/* Makes a finished recording a stopped kept event as well. True if it is one, or was already. */
bool late_output_keep(struct late_output *output, struct keeper *keeper, const char *name,
		      const struct record_outcome *outcome);
void late_output_unkeep(struct keeper *keeper);

/* Syncs a file that is in place. */
int late_output_close(struct late_output *output, struct error *err);

#endif

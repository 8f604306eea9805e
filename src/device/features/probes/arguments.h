/* Writes a plan in the kernel's probe syntax. */
#ifndef DEVICE_FEATURES_PROBES_ARGUMENTS_H
#define DEVICE_FEATURES_PROBES_ARGUMENTS_H

#include "device/kernel/fetch/plan.h"

struct probe_arguments {
	bool immediates; /* the kernel takes constants, as it does since 5.4 */
	size_t length;
	char text[4096]; /* each with a space before it */
};

/*
 * Sets the source of each item that the probe can fetch, and leaves the rest to the recorder. The
 * offsets count from `start`, where the first argument lies in a sample's raw data.
 */
void probe_arguments_write(struct probe_arguments *arguments, struct fetch_plan *plan,
			   unsigned start);

#endif

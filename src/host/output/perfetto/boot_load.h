/* A boot chart's graphs, as Perfetto's counters, and its gaps and modules as slices. */
#ifndef HOST_OUTPUT_PERFETTO_BOOT_LOAD_H
#define HOST_OUTPUT_PERFETTO_BOOT_LOAD_H

#include "host/output/boot/timeline.h"
#include "host/output/perfetto/tracks.h"

/* Completes the timeline, and puts all that. */
void boot_load_put(struct tracks *tracks, struct timeline *timeline);

#endif

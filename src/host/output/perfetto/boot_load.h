/* A boot chart's graphs, as Perfetto's counters. */
#ifndef HOST_OUTPUT_PERFETTO_BOOT_LOAD_H
#define HOST_OUTPUT_PERFETTO_BOOT_LOAD_H

#include "host/output/boot/timeline.h"
#include "host/output/perfetto/tracks.h"

/* Completes the timeline, and puts its load. */
void boot_load_put(struct tracks *tracks, struct timeline *timeline);

#endif

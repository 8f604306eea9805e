/* Long delays as slices with their causes, and an arrow for each wake-up by a thread. */
#ifndef HOST_OUTPUT_PERFETTO_DELAYS_H
#define HOST_OUTPUT_PERFETTO_DELAYS_H

#include "host/output/perfetto/tracks.h"

void delays_add(struct tracks *tracks, const struct resolved *delay);

#endif

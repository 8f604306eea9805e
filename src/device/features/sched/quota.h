/* No tracepoint tells that a cgroup has used up its CPU quota, but its counters do. */
#ifndef DEVICE_FEATURES_SCHED_QUOTA_H
#define DEVICE_FEATURES_SCHED_QUOTA_H

#include "device/recorder/drain.h"

#define QUOTA_SLOTS 16

/* How often some cgroups had been throttled at the last look, by a hash of their paths. */
struct quota_counts {
	uint32_t throttles[QUOTA_SLOTS];
};

/* Puts a NAME_THROTTLED, dated `time`, if the thread's cgroup or one above it has been so anew. */
void quota_check(struct quota_counts *counts, struct drain *drain, uint32_t tid, uint64_t time);

#endif

/* Tells the programs where each process has the binaries whose globals they read. */
#ifndef DEVICE_FEATURES_FETCH_ORIGINS_H
#define DEVICE_FEATURES_FETCH_ORIGINS_H

#include "device/features/fetch/setup.h"

/* Follows mappings, forks and execs. */
void origins_see(const struct fetch_setup *setup, const struct perf_event_header *record);

/*
 * A program may have guessed, or used what an exec had just undone. Records are seen in the order
 * of time, so when its sample is seen, it is known whether `used` was right.
 */
bool origins_confirm(const struct fetch_setup *setup, const struct fetch_file *file, uint32_t pid,
		     uint64_t used);

#endif

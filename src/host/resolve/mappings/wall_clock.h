/* Turns a stream's times into real time, by which files' times go. */
#ifndef HOST_RESOLVE_MAPPINGS_WALL_CLOCK_H
#define HOST_RESOLVE_MAPPINGS_WALL_CLOCK_H

#include "read/catalog.h"

/* All zeros is one that has seen nothing. */
struct wall_clock {
	struct clock_record latest;
	uint64_t began;	     /* the real time of the first clock record */
	uint64_t start_time; /* of the stream's first record that has a time; the owner sets it */
	bool measured;
	struct clock_record here; /* one moment on this machine's clocks, if it could be read */
};

void wall_clock_see(struct wall_clock *clock, const struct clock_record *record);

/*
 * Whether a file that was last changed at the real time `changed` has been as it is since `time`,
 * as far as can be told. Time 0 is the start of the stream.
 */
bool wall_clock_is_unchanged_since(struct wall_clock *clock, const struct catalog *catalog,
				   uint64_t changed, uint64_t time);

#endif

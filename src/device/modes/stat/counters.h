/* Events that are counted rather than sampled, over any number of threads and CPUs. */
#ifndef DEVICE_MODES_STAT_COUNTERS_H
#define DEVICE_MODES_STAT_COUNTERS_H

#include "base/arena.h"
#include "device/kernel/events/event_open.h"
#include "device/kernel/target.h"

#define MAX_COUNTERS (1 << 20)

/* As the kernel gives it. */
struct reading {
	uint64_t count;
	uint64_t enabled; /* nanoseconds for which it was to count */
	uint64_t running; /* and for which it had a place on the PMU */
};

/* One line of results: an event with its siblings on other PMUs. */
struct tally {
	bool opened;
	bool unsupported;
	struct reading total;  /* at the last counters_read() */
	struct reading change; /* between the last two */
};

struct stat_counter {
	int fd;
	uint16_t tally;
	bool gives_count; /* and its running time */
	bool gives_enabled;
};

/* The caller sets the first six members and leaves the others zero. */
struct stat_counters {
	struct event_list *events;
	struct target *target;
	struct event_opener opener;
	bool inherit;
	bool chosen_cpus; /* -C was given */
	bool quiet;	  /* about events that this machine lacks */

	struct arena arena;
	struct stat_counter *items;
	size_t count;
	struct tally tallies[MAX_EVENTS]; /* by event; a sibling's is unused */
};

/* Opens them on the whole target. A command's start with its exec, all others at once. */
int counters_open(struct stat_counters *counters, struct error *err);

/* Opens them on one thread, or on the chosen CPUs for -1. A thread that has gone is no error. */
int counters_open_thread(struct stat_counters *counters, int tid, struct error *err);

/* Opens them on every thread of running processes, which may be creating more. */
int counters_attach(struct stat_counters *counters, struct error *err);

/* Closes all but the first `count`. */
void counters_close_from(struct stat_counters *counters, size_t count);
void counters_close(struct stat_counters *counters);

void counters_read(struct stat_counters *counters);

/* The count that the event would have reached without multiplexing. */
uint64_t reading_scaled(const struct reading *reading);

#endif

/*
 * Turns sched_switch into the schedule of each CPU. Perfetto takes the thread that one switch names
 * to run until the CPU's next switch, which is only so if none is missing. No recording says
 * whether it has them all, but the switches show it: each must take off the CPU the thread that the
 * one before put there. So an input's first switches are held and judged. If they are not complete,
 * all of that input's become instants on their threads. A schedule also gets the wake-ups, from
 * which Perfetto learns when each thread became ready, and who woke it.
 */
#ifndef HOST_OUTPUT_PERFETTO_SCHEDULE_H
#define HOST_OUTPUT_PERFETTO_SCHEDULE_H

#include "host/output/common/output.h"
#include "host/output/perfetto/tracks.h"

enum switches_verdict {
	SWITCHES_ON_TRIAL,
	SWITCHES_COMPLETE,
	SWITCHES_PARTIAL
};

/* What an input's switches have shown. */
struct switches_trial {
	enum switches_verdict verdict;
	uint64_t links;	 /* switches that follow from the one before */
	uint64_t breaks; /* those that do not, though nothing was lost */
	bool left_idle;	 /* only a recording of the whole CPU sees the idle thread leave */
};

/* Start with the first two members. */
struct cpu_schedule {
	const struct output_context *context;
	struct tracks *tracks;
	struct string_pool names;
	VECTOR(struct cpu_switches) cpus;
	VECTOR(struct held_switch) held;
	VECTOR(struct held_waking) wakings;
	struct switches_trial trial;
	uint64_t last_time;   /* of the switches that went into the schedule */
	bool told_of_partial; /* the user has had the notice */
};

/* Takes any sample. Returns true for a switch, which then needs no instant of its own. */
bool cpu_schedule_add(struct cpu_schedule *schedule, const struct resolved *sample);
void cpu_schedule_add_loss(struct cpu_schedule *schedule, const struct resolved *loss);
void cpu_schedule_end_input(struct cpu_schedule *schedule);
void cpu_schedule_free(struct cpu_schedule *schedule);

#endif

/*
 * Keeps one sample in so many, the stride, so that periods still add up to what each thread spent
 * in each function. It serves the CPU bound, --max-rate and an output that falls behind alike.
 *
 * Samples are sorted into lanes by event, thread and place in the code. From each run of `stride`
 * samples in a lane, one is picked at random, and its period is multiplied by the stride. Every
 * sample thus has the same expected weight, however soon its thread exits and whatever the
 * program's rhythm, and a lane's total is off by less than one stride.
 *
 * The stride can change at any sample, and a pick itself raises it, by adding to the backlog. So a
 * run follows the stride only until its pick. It then lasts for just as many samples as the pick
 * stands for, or the errors of all runs would add up, against the code that is costly to store.
 *
 * A sample that could not be stored had no such chance. Its lane owes its period, and adds that to
 * the next samples that are stored.
 */
#ifndef DEVICE_RECORDER_THINNING_H
#define DEVICE_RECORDER_THINNING_H

#include "device/kernel/events/event_spec.h"
#include "device/output/feed.h"

#define THINNING_LANES 512
#define THINNING_HISTORIES 4
#define THINNING_HISTORY 256
#define THINNING_CALM                                                                              \
	1024 /* samples without a stride, after which unfinished runs are given up                 \
	      */

struct lane {
	uint32_t key;	 /* the event, thread and place that it last served */
	uint32_t length; /* of the run, in samples */
	uint32_t position;
	bool has_picked; /* in this run */
	bool is_loss;	 /* the backlog set the length, so what is left out counts as lost */
	uint64_t owed;
};

struct recent_sample {
	uint32_t key;
	uint32_t period;
};

struct thinning {
	/* Strides of 0 and 1 both keep all. */
	uint32_t asked_stride; /* see drain_thin() */
	uint32_t cpu_stride;
	bool engaged;	 /* there has been a stride, or a sample has been lost */
	uint32_t missed; /* samples that a full ring lost, and that no lane owes yet */
	int32_t balance; /* above 0 while most samples are of events that backlog does not thin */
	uint32_t random;
	uint32_t calm;	  /* samples since there was a stride, up to THINNING_CALM */
	uint32_t key;	  /* of the last sample */
	uint64_t offered; /* samples that could have been thinned */

	/* Each CPU's latest samples. On a large machine, several CPUs share a history. */
	uint32_t recent_counts[THINNING_HISTORIES];
	struct recent_sample recent[THINNING_HISTORIES][THINNING_HISTORY];

	struct lane lanes[THINNING_LANES];
};

/* Whether to store the sample. If so, its period has been raised by those that it stands for. */
bool thinning_keeps(struct thinning *thinning, struct feed *feed, const struct event_spec *spec,
		    struct sample *sample);

/* The feed had no room for the sample that was last kept. */
void thinning_take_back(struct thinning *thinning, const struct sample *sample);

#endif

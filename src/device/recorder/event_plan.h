/*
 * What a recording is to consist of. The core and the features fill it in together, on the main
 * thread, before any memory is planned. While recording, the drain thread may read it.
 */
#ifndef DEVICE_RECORDER_EVENT_PLAN_H
#define DEVICE_RECORDER_EVENT_PLAN_H

#include "arch/arch.h"
#include "device/kernel/event_clock.h"
#include "device/kernel/events/event_open.h"
#include "device/kernel/workload.h"
#include "device/recorder/options.h"
#include "device/samplers/ptrace/ptrace_sampler.h"
#include "format/sieve.h"

/* Where `growing_rings` are sized from --memory, they take at most one part in so many of it. */
#define GROWING_RINGS_SHARE 3

struct event_plan {
	/* Given. */
	const struct record_options *options;
	const struct notifier *notifier;
	const struct workload *workload; /* one with no pid when there is no COMMAND */
	const struct arch *arch;	 /* the kernel's, where this build knows it */
	bool ptrace;			 /* ptrace takes the samples, in place of perf events */
	const char *perf_lack;		 /* why, unless the user has chosen it */

	/* A feature may change these in prepare(). */
	uint64_t default_frequency; /* or 0 */
	bool needs_no_samples;	    /* the default event is added only if an option is about it */
	bool chooses_processes;	    /* of the target, only some processes are recorded */
	bool tracks_everywhere;	    /* task and mapping records are of all processes */
	bool scrubbed;		    /* the recording may hold no data of the program */
	bool stack_data;	    /* stacks and registers are stored whole */
	bool slow_link;		    /* few and large chunks matter more than fresh ones */

	/*
	 * Not 0 where the destination forgets what is old, so that there are checkpoints: the bytes
	 * of supplements between two of them. Names that samples need may go a little past it.
	 */
	uint64_t supplement_limit;

	/* A feature may change these until adjust_events() has returned. */
	struct event_clock clock; /* its offset, also in start() */
	uint64_t tick;		  /* the longest sleep when nothing happens, or 0 */
	uint64_t segment_period;  /* or 0 */
	uint64_t sample_ring;	  /* bytes for each CPU, or 0 to leave that to the budget */
	uint64_t longest_pass;	/* the most bytes that a ring gathers before it wakes the thread, or
				   0 */
	uint64_t other_rings;	/* bytes that features map for themselves */
	uint64_t growing_rings; /* the part of those that may be sized from --memory */
	bool prompt_metadata;	/* each task or mapping record wakes the drain thread */

	struct tracer_wishes tracer;

	struct sieve *sieve;	  /* for the encoder; a feature sets it in start() */
	struct echoes *echoes;	  /* likewise, or NULL */
	uint64_t named_registers; /* the mask of --user-regs */

	struct event_opener opener;
	uint32_t tracking;	  /* the event that carries metadata, added after add_events() */
	struct target target;	  /* a feature may change it in prepare() */
	struct event_list events; /* last, since most of it is never touched */
};

/* Fails with the message for something that the ptrace sampler cannot give, such as a flag. */
int sampling_refuse(const struct event_plan *plan, const char *what, struct error *err);

#endif

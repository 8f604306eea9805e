/*
 * Samples from ptrace() and /proc, for kernels that give no perf events. The work is done by a
 * process of its own, the tracer: see tracer.h. This is the recorder's end of it, which only the
 * drain thread uses.
 *
 * The order of calls is ptrace_sampler_start(), _attach(), _enable(), _disable() and _close().
 */
#ifndef DEVICE_SAMPLERS_PTRACE_PTRACE_SAMPLER_H
#define DEVICE_SAMPLERS_PTRACE_PTRACE_SAMPLER_H

#include "arch/arch.h"
#include "device/kernel/event_clock.h"
#include "device/kernel/events/event_spec.h"
#include "device/kernel/target.h"
#include "device/samplers/sampler_client.h"

#define PTRACE_FREQUENCY 99
#define MOST_PTRACE_FREQUENCY 4999

struct proc_task;
struct traced_task;
struct tracer;

/* False in a build without the feature, so that the compiler drops the calls of its hooks. */
extern const bool has_sleep_hooks, has_fetch_hook;

/* What features ask of the tracer. It gets a copy of the recorder's memory as it was planned. */
struct tracer_wishes {
	/*
	 * If set, the tracer stays attached to every thread, and so sees each signal and each exit.
	 * This gets waitpid()'s status before the thread goes on.
	 */
	void (*see_stop)(struct tracer *tracer, struct traced_task *task, int status);

	/* Runs before each wait for the tick that is `due`, and gives the time to wait until. */
	uint64_t (*before_wait)(struct tracer *tracer, uint64_t due);
	void *context;

	/* A thread is held, and its sample complete. This may give it raw data. */
	void (*see_sample)(struct tracer *tracer, struct traced_task *task, struct sample *sample);

	/*
	 * Whether to copy a stack of this size whole, even past the sample's `stack_room`. The
	 * queue must have room for it, and the feature must cut it down in the recorder.
	 */
	bool (*copies_whole)(const struct tracer *tracer, const struct traced_task *task,
			     size_t size);

	/* For following sleeps: each look at a thread, with a NULL status once it has gone. */
	void (*see_look)(struct tracer *tracer, struct traced_task *task,
			 const struct proc_task *status);
	/* Asked in each tick: whether to look at all threads of a process. */
	bool (*wants_sweep)(struct tracer *tracer, struct traced_task *process);
	uint32_t sleep_event;
	bool only_looks; /* the clock sets the pace, and no running thread is sampled */

	/* If set, only the processes that this accepts are sampled, and their descendants. */
	bool (*chooses)(const void *choice, int pid, const char *name);
	const void *choice;
};

/* All that this points to must outlive the sampler. */
struct ptrace_setup {
	const struct target *target;
	/* A clock comes first, and the event for task and mapping records last. */
	const struct event_list *events;
	const struct arch *arch;
	const struct event_clock *clock;
	const struct tracer_wishes *wishes;
	const struct notifier *notifier;
	struct sampler_client *client;
	size_t memory; /* for the queue from the tracer, its tables and its own pages */
	int priority;  /* the least real-time priority that it is to have, or 0 */
};

/* Starts as zeros. */
struct ptrace_sampler {
	struct ptrace_setup setup;
	struct tracer_channel *channel; /* NULL until the tracer has been started */
	int pid;			/* the tracer's */
	int to_tracer;			/* a byte makes it look at the channel; closing ends it */
	int from_tracer;		/* polls readable when the queue should be drained */
	bool has_ended;
	uint64_t cpu_time;
};

/* Fails, with the cause and the remedy, unless this process may trace the target. */
int ptrace_sampler_check(const struct ptrace_setup *setup, struct error *err);

/* Forks the tracer. Call it before much memory is touched, since the tracer would keep a copy. */
int ptrace_sampler_start(struct ptrace_sampler *sampler, struct error *err);

/* Waits until the tracer knows the target's threads. The events' attributes are final by now. */
int ptrace_sampler_attach(struct ptrace_sampler *sampler, struct error *err);

/* Starts the task and mapping records, or the samples too. */
void ptrace_sampler_enable(struct ptrace_sampler *sampler, bool tracking);

/* Makes it sample `stride` times less often than the event asks for. */
void ptrace_sampler_slow_down(struct ptrace_sampler *sampler, uint32_t stride);

/* Hands what the queue holds to the client. False if a record had to stay. It sets `has_ended`. */
bool ptrace_sampler_drain(struct ptrace_sampler *sampler);

/* What the tracer has used so far, in nanoseconds. */
uint64_t ptrace_sampler_cpu_time(struct ptrace_sampler *sampler);

/* Ends the sampling for good. What the tracer has queued can still be drained. */
void ptrace_sampler_disable(struct ptrace_sampler *sampler);
void ptrace_sampler_close(struct ptrace_sampler *sampler);

#endif

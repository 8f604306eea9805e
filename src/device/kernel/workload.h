/* A COMMAND that perflet starts: forked first, and held until its events are open. */
#ifndef DEVICE_KERNEL_WORKLOAD_H
#define DEVICE_KERNEL_WORKLOAD_H

#include "base/error.h"

/* A notice, for a program's name. */
#define EVENTS_TAKEN_AWAY                                                                          \
	"the kernel took the events from %s and its children\n"                                    \
	"it does so for a program that gains privileges or may not be read: use -a as root"

struct workload {
	const char *name;
	int pid;	/* 0 when there is none, or no more */
	bool held;	/* forked, and not yet started */
	bool never_ran; /* it could not be executed */
	bool killed;	/* a signal ended it */
	bool adopts;	/* see workload_adopt_orphans() */
	int go_fd;	/* a byte lets it go */
	int answer_fd;	/* gives an errno, or closes when it executes */
	int status;	/* as a shell reports it, once it has ended */
};

/* Call it before changing signals, limits or priority, which the command would inherit. */
int workload_prepare(struct workload *workload, char *const *argv, bool stdout_to_stderr,
		     struct error *err);

/* Makes workload_start() leave it stopped, with its program mapped, until it gets SIGCONT. */
void workload_stop_at_exec(const struct workload *workload);

/* Its descendants that lose their parents become children of this process, which reaps them. */
void workload_adopt_orphans(struct workload *workload);

/* Lets it execute. When that fails, `status` is 126 or 127. */
int workload_start(struct workload *workload, struct error *err);

/* Ends a workload that was never started. Does nothing to any other. */
void workload_cancel(struct workload *workload);

/* Returns true once it has ended. With `block`, only a signal makes it return before that. */
bool workload_wait(struct workload *workload, bool block);

void workload_signal(const struct workload *workload, int signal_number);

#endif

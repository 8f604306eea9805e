/* The experiments behind the checks. Each gives 0, or -1 with the cause. */
#ifndef DEVICE_MODES_DOCTOR_TRIALS_H
#define DEVICE_MODES_DOCTOR_TRIALS_H

#include "device/kernel/events/event_open.h"

struct trial {
	struct event_list *events;
	struct event_opener opener;
	struct event_spec *spec; /* the check's event, parsed; or NULL */
	const char *perf_lack;	 /* or NULL */
	struct error *err;
};

/* Opening, and then getting a sample of the caller. */
int trial_open(struct trial *trial);
int trial_sample(struct trial *trial);
int trial_sample_stack(struct trial *trial);
int trial_sample_precisely(struct trial *trial);
int trial_cycles(struct trial *trial); /* on each kind of core, as the recorder does */

/* These open a disabled event, so that no other process is watched. */
int trial_system_wide(struct trial *trial);
int trial_cgroup(struct trial *trial);

int trial_kprobe(struct trial *trial);
int trial_uprobe(struct trial *trial);
int trial_bpf(struct trial *trial);
int trial_trace_unit(struct trial *trial);
int trial_kallsyms(struct trial *trial);
int trial_locked_memory(struct trial *trial);
int trial_real_time(struct trial *trial);

/* Whether a child may be traced, as a command is, and a process that is none, as with -p. */
int trial_ptrace(struct trial *trial);
int trial_ptrace_attach(struct trial *trial);

/* Asks for all that newer kernels offer. The opener then knows what this one lacks. */
int trial_new_features(struct trial *trial);

#endif

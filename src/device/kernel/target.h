/* What to watch: a command, running processes or threads, CPUs or a cgroup. */
#ifndef DEVICE_KERNEL_TARGET_H
#define DEVICE_KERNEL_TARGET_H

#include "arch/arch.h"
#include "base/options.h"
#include "device/kernel/cpu_set.h"

#define MAX_TARGETS 256

/* As typed. */
struct target_options {
	bool all_cpus;
	bool no_inherit;
	const char *cpus;
	const char *cgroup;

	struct text_list pids;
	struct text_list tids;
};

/* -p, -t, -a, -C, -G and -i, for a command's option groups. */
extern const struct option_spec target_option_specs[];

enum target_kind {
	TARGET_COMMAND, /* none of the options was given */
	TARGET_PROCESSES,
	TARGET_THREADS,
	TARGET_SYSTEM,
};

struct target {
	enum target_kind kind;
	bool no_inherit; /* only the threads that it has now, and no child */
	size_t id_count;
	size_t named_count;	 /* those that the options gave; the rest descend from them */
	size_t expected_threads; /* of processes that will be added later */
	int cgroup_fd;		 /* or -1; only with TARGET_SYSTEM */

	struct cpu_set cpus; /* those chosen, or all that are present; some may be offline */
	struct cpu_set present_cpus;
	int ids[MAX_TARGETS]; /* for TARGET_COMMAND the caller adds the command's */
};

int target_resolve(struct target *target, const struct target_options *options, struct error *err);

bool task_exists(int id);

bool target_has_id(const struct target *target, int id);

/* These return false when the list is full. The second adds to TARGET_PROCESSES only. */
bool target_add_id(struct target *target, int id);
bool target_add_descendants(struct target *target);

/*
 * Calls `visit` for each thread that the target has now, or once with -1 for TARGET_SYSTEM. Stops
 * at the first call that gives -1, and gives that.
 */
int target_each_thread(const struct target *target, int (*visit)(void *context, int tid),
		       void *context);

/* False once every process or thread that was named has exited. */
bool target_is_alive(const struct target *target);

/* Whether it starts out as more than one process, or may. Only a MIPS build has a use for this. */
static inline bool target_is_several(const struct target *target)
{
	return arch_native->uprobes_share_address &&
	       (target->kind == TARGET_SYSTEM || target->id_count > 1);
}

/* Whether its threads were running before their events are opened, as with -p and -t. */
static inline bool target_is_attached(const struct target *target)
{
	return target->kind == TARGET_PROCESSES || target->kind == TARGET_THREADS;
}

#endif

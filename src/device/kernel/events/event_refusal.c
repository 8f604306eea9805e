/* Turns an errno of perf_event_open() into a remedy. */
#include <errno.h>

#include "device/kernel/events/event_steps.h"

/* The kernel must be left out, and the PMU may not be able to. */
#define STEPS_OF_MODES (1U << STEP_USER_ONLY | 1U << STEP_EXCLUDE_MODES)

bool event_is_unsupported(int number)
{
	return number == ENOENT || number == EOPNOTSUPP || number == ENXIO || number == EINVAL;
}

static void explain_permission(const struct event_opener *opener, const struct event_spec *spec,
			       const struct event_place *place, int number, struct error *err)
{
	int64_t paranoid = event_setting(opener, "paranoid");
	bool raw = spec->attr.type == PERF_TYPE_TRACEPOINT &&
		   (spec->attr.sample_type & PERF_SAMPLE_RAW);
	bool kernel = (spec->settings & SET_PRIVILEGE) && !spec->attr.exclude_kernel;
	int needed = raw ? -1 : place->pid == -1 || place->cgroup ? 0 : 2;

	if (needed == 2 && (kernel || spec->pmu[0]) && paranoid <= 2)
		needed = 1;
	/* The sysctl gives EACCES, but for a tracepoint's data. A seccomp filter gives EPERM. */
	if (paranoid > needed && (number == EACCES || raw))
		error_append(err,
			     "kernel.perf_event_paranoid is %d: run as root or with CAP_PERFMON, "
			     "or set it to %d",
			     (int)paranoid, needed);
	else if (number == EACCES && place->pid > 0 && !place->cgroup)
		error_append(err, "another user's process needs root or CAP_PERFMON; "
				  "SELinux or AppArmor may also forbid it");
	else
		error_append(err, "a seccomp filter, a security module or lockdown forbids it\n"
				  "start a container with --cap-add PERFMON (before Linux 5.8, "
				  "SYS_ADMIN)");
}

static const char *explain_invalid(const struct event_spec *spec, const struct event_place *place)
{
	const struct perf_event_attr *attr = &spec->attr;

	if (attr->type == PERF_TYPE_BREAKPOINT)
		return "the CPU cannot watch that length, alignment or access (x86 has no 'r')";
	if (spec->uncore && place->pid != -1)
		return "it counts for whole packages: use stat -a";
	if (attr->inherit && (attr->sample_type & PERF_SAMPLE_READ))
		return ":S follows new threads from Linux 6.12; before that, use -a or -C";
	if (place->cgroup)
		return "-G needs CONFIG_CGROUP_PERF";
	if (place->group_fd >= 0)
		return "its group may not fit the PMU: make it smaller, or weak with :W";
	return attr->sample_period ? "its PMU refuses these settings, or can only count: try stat"
				   : "its PMU refuses these settings";
}

static const char *explain(const struct event_spec *spec, const struct event_place *place,
			   int number)
{
	switch (number) {
	case ENOENT:
	case ENXIO:
		if (place->cgroup && spec->attr.type != PERF_TYPE_HARDWARE)
			return "the cgroup lacks the perf_event controller: write +pids to the "
			       "root's cgroup.subtree_control";
		return "virtual machines lack most hardware events; "
		       "use cpu-clock, or see `perflet list`";
	case EOPNOTSUPP:
		return spec->attr.sample_type & PERF_SAMPLE_BRANCH_STACK
			       ? "branch stacks need a hardware event on a CPU that records them"
			       : "its PMU cannot sample, or cannot tell modes apart: try cpu-clock";
	case EINVAL:
		return explain_invalid(spec, place);
	case ENOSYS:
		return "the kernel lacks CONFIG_PERF_EVENTS, or a sandbox or emulator hides it";
	case E2BIG:
		return "this kernel is too old for it: config3 needs 6.3, AUX samples 5.5";
	case EMFILE:
		return "each event takes a descriptor for each thread and CPU: raise ulimit -n";
	case ENOSPC:
		return "the CPU has no breakpoint register left";
	case EBUSY:
		return "another program has the unit to itself";
	default:
		return NULL;
	}
}

int event_fail_refused(const struct event_opener *opener, const struct event_spec *spec,
		       const struct event_place *place, uint32_t steps, int number,
		       struct error *err)
{
	const char *remedy = explain(spec, place, number);

	if (number == ENOENT)
		error_set(err, 0, false, "this machine cannot count %s", spec->name);
	else
		error_set(err, number, false, "cannot open %s", spec->name);
	err->number = number;
	if (remedy)
		error_append(err, "\n%s", remedy);
	if (number == EACCES || number == EPERM) {
		error_append(err, "\n");
		explain_permission(opener, spec, place, number, err);
	} else if ((steps & STEPS_OF_MODES) == STEPS_OF_MODES &&
		   spec->attr.type != PERF_TYPE_BREAKPOINT) {
		error_append(
			err,
			"\nkernel.perf_event_paranoid has the kernel left out, which some PMUs "
			"cannot do: run as root, or set it to 1");
	}
	return -1;
}

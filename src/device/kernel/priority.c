#include "device/kernel/priority.h"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "device/kernel/procfs.h"

#define FAVOURED_NICE (-15)
#define SHORT_SLICE (200 * MICROSECOND)

/* struct sched_attr */
struct scheduling {
	uint32_t size;
	uint32_t policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime;
	uint64_t deadline;
	uint64_t period;
};

static bool stays_low;

void priority_stay_low(void)
{
	stays_low = true;
}

bool priority_stays_low(void)
{
	return stays_low;
}

/* Neither step is needed, so neither failure is told. A user's own nice or policy is kept. */
static void favour_calling_thread(void)
{
	struct scheduling now = { 0 };

	if (getpriority(PRIO_PROCESS, 0) == 0)
		setpriority(PRIO_PROCESS, 0, FAVOURED_NICE);
	/* Since Linux 6.12 anyone may ask for a short slice, and then preempts on waking. */
	if (syscall(SYS_sched_getattr, 0, &now, sizeof(now), 0) == 0 && now.policy == SCHED_OTHER) {
		now.runtime = SHORT_SLICE;
		syscall(SYS_sched_setattr, 0, &now, 0);
	}
}

int priority_raise(int realtime_priority, struct error *err)
{
	const struct sched_param parameter = { .sched_priority = realtime_priority };

	if (realtime_priority <= 0) {
		if (!stays_low)
			favour_calling_thread();
		return 0;
	}

	int number = pthread_setschedparam(pthread_self(), SCHED_FIFO, &parameter);

	if (!number)
		return 0;
	return fail_errno(err, number,
			  "cannot run at real-time priority %d\n"
			  "run as root or raise ulimit -r, in a cgroup that has real-time budget",
			  realtime_priority);
}

void priority_try_realtime(void)
{
	const struct sched_param lowest = { .sched_priority = 1 };

	if (!stays_low && syscall(SYS_sched_getscheduler, 0) == SCHED_OTHER &&
	    getpriority(PRIO_PROCESS, 0) <= 0)
		pthread_setschedparam(pthread_self(), SCHED_FIFO | SCHED_RESET_ON_FORK, &lowest);
}

void priority_volunteer_for_oom_killer(void)
{
	file_write_text(procfs(), "self/oom_score_adj", "1000");
}

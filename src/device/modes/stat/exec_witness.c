#include "device/modes/stat/exec_witness.h"

#include <unistd.h>

#include "device/kernel/events/event_open.h"

int exec_witness_open(const struct workload *workload)
{
	struct event_opener opener = { 0 };
	struct event_spec faults = { .attr = { .type = PERF_TYPE_SOFTWARE,
					       .config = PERF_COUNT_SW_PAGE_FAULTS,
					       .disabled = 1,
					       .enable_on_exec = 1,
					       .exclude_kernel = 1 } };
	struct error ignored;

	return event_open(&opener, &faults, &(struct event_place){ workload->pid, -1, -1, false },
			  &ignored);
}

void exec_witness_close(int fd, const struct workload *workload, const struct notifier *notifier)
{
	uint64_t faults;

	if (fd < 0)
		return;
	if (!workload->pid && !workload->never_ran && read(fd, &faults, sizeof(faults)) > 0 &&
	    !faults)
		notify(notifier, EVENTS_TAKEN_AWAY, workload->name);
	close(fd);
}

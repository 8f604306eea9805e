#include "device/modes/stat/exec_witness.h"

#include <unistd.h>

void exec_witness_open(struct ring *ring, const struct workload *workload)
{
	struct event_opener opener = { 0 };
	struct event_spec mappings = { .attr = { .type = PERF_TYPE_SOFTWARE,
						 .config = PERF_COUNT_SW_DUMMY,
						 .disabled = 1,
						 .enable_on_exec = 1,
						 .exclude_kernel = 1,
						 .mmap = 1 } };
	struct error ignored;

	ring->size = (uint64_t)getpagesize();
	ring->fd = event_open(&opener, &mappings,
			      &(struct event_place){ workload->pid, -1, -1, false }, &ignored);
	if (ring->fd >= 0)
		ring_map(ring, &ignored);
}

void exec_witness_close(struct ring *ring, const struct workload *workload,
			const struct notifier *notifier)
{
	const struct perf_event_header *first = (const void *)ring->data;

	if (ring->control && !workload->never_ran && first->type == PERF_RECORD_EXIT)
		notify(notifier, EVENTS_TAKEN_AWAY, workload->name);
	ring_close(ring);
}

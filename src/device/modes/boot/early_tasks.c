#include "device/modes/boot/early_tasks.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#define RING_SIZE (64 * KIB) /* about a hundred programs */
#define NEARLY_FULL (RING_SIZE - 512)

void early_tasks_open(struct early_tasks *early)
{
	/* An event on a CPU is cheap. The first on a task would wait for an RCU grace period. */
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(attr),
					.config = PERF_COUNT_SW_DUMMY,
					.sample_type = RING_SAMPLE_TYPE,
					.sample_id_all = 1,
					.mmap = 1,
					.mmap2 = 1,
					.comm = 1,
					.comm_exec = 1,
					.task = 1,
					.use_clockid = 1,
					.clockid = CLOCK_MONOTONIC };
	struct error ignored;
	cpu_set_t cpus = { 0 };

	sched_getaffinity(0, sizeof(cpus), &cpus);
	for (unsigned cpu = 0; cpu < MAX_EARLY_CPUS; cpu++) {
		struct ring *ring = &early->rings[early->count];

		if (!CPU_ISSET(cpu, &cpus))
			continue;
		ring->size = RING_SIZE;
		ring->fd =
			(int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
		if (ring_map(ring, &ignored) < 0)
			continue;
		close(ring->fd); /* the mapping keeps the event */
		ring->fd = -1;
		early->count++;
	}
}

void early_tasks_hand_over(struct early_tasks *early, struct drain *drain, uint64_t time)
{
	struct record_buffer *copy = drain_buffer(drain);
	uint64_t id = stream_id_of(drain_plan(drain)->tracking);

	while (early->count) {
		struct ring *ring = &early->rings[--early->count];

		ring_refresh(ring);
		/* A ring that nobody has read has had no room to say how many. */
		drain_count_loss(drain, LOSS_METADATA, ring->head > NEARLY_FULL);
		for (; !ring_is_empty(ring) && ring->time < time; ring_advance(ring))
			drain_put(drain, ring_record_with_id(ring_peek(ring, copy), id, copy));
		ring_close(ring);
	}
}

#include "device/modes/boot/early_tasks.h"

#include <sched.h>
#include <sys/mman.h>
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
	size_t page = (size_t)getpagesize();
	cpu_set_t cpus = { 0 };

	sched_getaffinity(0, sizeof(cpus), &cpus);
	for (unsigned cpu = 0; cpu < MAX_EARLY_CPUS; cpu++) {
		if (!CPU_ISSET(cpu, &cpus))
			continue;

		int fd =
			(int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
		uint8_t *memory =
			mmap(NULL, page + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

		if (memory != MAP_FAILED)
			early->rings[early->count++] = (struct ring){ .control = (void *)memory,
								      .data = memory + page,
								      .size = RING_SIZE,
								      .fd = -1 };
		close(fd); /* the mapping keeps the event */
	}
}

void early_tasks_hand_over(struct early_tasks *early, struct recorder *recorder, uint64_t time)
{
	struct record_buffer *copy = recorder->buffer;
	uint64_t id = stream_id_of(recorder->tracking);

	while (early->count) {
		struct ring *ring = &early->rings[--early->count];

		ring_refresh(ring);
		/* A ring that nobody has read has had no room to say how many. */
		feed_count_loss(&recorder->feed, LOSS_METADATA, ring->head > NEARLY_FULL);
		for (; !ring_is_empty(ring) && ring->time < time; ring_advance(ring)) {
			const struct perf_event_header *record = ring_peek(ring, copy);

			memmove(copy->bytes, record, record->size);
			memcpy(copy->bytes + record->size - sizeof(id), &id, sizeof(id));
			recorder_put(recorder, &copy->header);
		}
		ring_close(ring);
	}
}

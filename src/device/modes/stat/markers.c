#include "device/modes/stat/markers.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define RING_SIZE (256 * 1024)

static size_t mapping_size(void)
{
	return RING_SIZE + (size_t)getpagesize();
}

/* Thread 0 is the caller, whose event only owns a ring. */
static int open_marker(int tid, int cpu, struct error *err)
{
	struct event_opener opener = { 0 };
	struct event_spec spec = { .attr = { .type = PERF_TYPE_SOFTWARE,
					     .config = PERF_COUNT_SW_DUMMY,
					     .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_ID,
					     .sample_id_all = 1,
					     .exclude_kernel = 1,
					     .context_switch = tid != 0,
					     .inherit = tid != 0 } };

	return event_open(&opener, &spec, &(struct event_place){ tid, cpu, -1, false }, err);
}

bool markers_start(struct markers *markers)
{
	struct cpu_set online;
	struct error err;

	cpu_set_online(&online);
	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		if (!cpu_set_has(&online, (unsigned)cpu))
			continue;

		int fd = open_marker(0, cpu, &err);
		void *ring = mmap(NULL, mapping_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

		if (ring == MAP_FAILED) {
			close(fd);
			return false;
		}
		markers->rings[markers->ring_count++] = (struct marker_ring){ cpu, fd, ring };
	}
	return true;
}

bool markers_add(struct markers *markers, int tid)
{
	struct error err;

	for (unsigned i = 0; i < markers->ring_count; i++) {
		if (markers->count == MAX_MARKERS)
			return false;

		int fd = open_marker(tid, markers->rings[i].cpu, &err);

		if (fd < 0)
			return err.number == ESRCH;
		markers->fds[markers->count++] = fd;
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, markers->rings[i].fd))
			return false;
	}
	return true;
}

/* Heeds the markers whose ids are below `id_limit`. */
static bool collect(struct markers *markers, uint64_t *threads, uint64_t id_limit)
{
	bool whole = true;

	for (unsigned i = 0; i < markers->ring_count; i++) {
		struct perf_event_mmap_page *control = markers->rings[i].control;
		const uint8_t *data = (const uint8_t *)control + getpagesize();
		/* The kernel's positions are words of its own size; the low halves are enough. */
		uint32_t head = __atomic_load_n((uint32_t *)&control->data_head, __ATOMIC_ACQUIRE);
		uint64_t tail = control->data_tail;

		while ((uint32_t)tail != head) {
			struct perf_event_header header;
			uint32_t tid;
			uint64_t id;

			memcpy(&header, data + tail % RING_SIZE, sizeof(header));
			memcpy(&tid, data + (tail + sizeof(header) + 4) % RING_SIZE, sizeof(tid));
			memcpy(&id, data + (tail + sizeof(header) + 8) % RING_SIZE, sizeof(id));
			if (header.type == PERF_RECORD_SWITCH && tid < MAX_THREAD_ID &&
			    id < id_limit)
				threads[tid / 64] |= bit(tid % 64);
			whole &= header.type != PERF_RECORD_LOST;
			tail += header.size;
		}
		__atomic_thread_fence(__ATOMIC_SEQ_CST);
		control->data_tail = tail;
	}
	return whole;
}

bool markers_collect(struct markers *markers, uint64_t *threads)
{
	return collect(markers, threads, UINT64_MAX);
}

static void remove_from(struct markers *markers, size_t count)
{
	while (markers->count > count)
		close(markers->fds[--markers->count]);
}

/* The kernel gives out ids in rising order. */
bool markers_withdraw(struct markers *markers, size_t count, uint64_t *threads)
{
	uint64_t first_id = UINT64_MAX;

	if (markers->count > count)
		ioctl(markers->fds[count], (int)PERF_EVENT_IOC_ID, &first_id);
	remove_from(markers, count);
	return collect(markers, threads, first_id);
}

void markers_stop(struct markers *markers)
{
	remove_from(markers, 0);
	for (; markers->ring_count; markers->ring_count--) {
		munmap(markers->rings[markers->ring_count - 1].control, mapping_size());
		close(markers->rings[markers->ring_count - 1].fd);
	}
}

#include "device/kernel/events/ring.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SAMPLE_TIME_OFFSET 32	 /* after the header, identifier, ip and tid */
#define TRAILER_TIME_FROM_END 24 /* before the cpu and identifier */

int ring_open(struct ring *ring, struct event_opener *opener, clockid_t clock, uint64_t watermark,
	      struct error *err)
{
	struct event_spec owner = {
		.name = "dummy:u",
		.settings = SET_PRIVILEGE,
		.attr = { .type = PERF_TYPE_SOFTWARE,
			  .size = sizeof(owner.attr),
			  .config = PERF_COUNT_SW_DUMMY,
			  .sample_period = 1,
			  .sample_type = RING_SAMPLE_TYPE,
			  .disabled = 1,
			  .exclude_kernel = 1,
			  .exclude_hv = 1,
			  .comm = 1,
			  .sample_id_all = 1,
			  .watermark = 1,
			  .wakeup_watermark = (uint32_t)watermark,
			  .use_clockid = clock != KERNEL_CLOCK,
			  .clockid = clock == KERNEL_CLOCK ? 0 : clock },
	};
	const struct event_place place = { .cpu = ring->cpu, .group_fd = -1 };

	ring->watermark = (uint32_t)watermark;
	ring->fd = event_open(opener, &owner, &place, err);
	if (ring->fd < 0 || ring_map(ring, err) < 0)
		return -1;
	ring_touch(ring->data, ring->size);
	return 0;
}

int ring_map(struct ring *ring, struct error *err)
{
	size_t page = (size_t)getpagesize();
	void *memory =
		mmap(NULL, page + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);

	if (memory == MAP_FAILED) {
		fail_errno(
			err, errno,
			"cannot map the kernel's rings\n"
			"raise kernel.perf_event_mlock_kb or ulimit -l, or stop other profilers");
		close(ring->fd);
		return -1;
	}
	ring->control = memory;
	ring->data = (const uint8_t *)memory + page;
	return 0;
}

void ring_unmap(struct ring *ring)
{
	munmap(ring->control, (size_t)getpagesize() + ring->size);
	ring->control = NULL;
}

int ring_map_again(struct ring *ring, int owner, struct error *err)
{
	struct ring owned = { .size = ring->size, .fd = dup(owner) };

	if (ring_map(&owned, err) < 0)
		return -1;
	close(owned.fd);
	ring->control = owned.control;
	ring->data = owned.data;
	ring_touch(ring->data, ring->size);
	if (ioctl(ring->fd, PERF_EVENT_IOC_SET_OUTPUT, owner) < 0)
		return fail_errno(err, errno, "cannot connect %s to its ring", "dummy:u");
	return 0;
}

void *ring_map_aux(const struct ring *ring, int fd, size_t size, bool overwrites)
{
	ring->control->aux_offset = (size_t)getpagesize() + ring->size;
	ring->control->aux_size = size;

	void *memory = mmap(NULL, size, PROT_READ | (overwrites ? 0 : PROT_WRITE), MAP_SHARED, fd,
			    (off_t)ring->control->aux_offset);

	return memory == MAP_FAILED ? NULL : memory;
}

void ring_touch(const uint8_t *data, size_t size)
{
	for (size_t offset = 0; offset < size; offset += (size_t)getpagesize())
		(void)*(const volatile uint8_t *)(data + offset);
}

void ring_close(struct ring *ring)
{
	if (!ring->control)
		return;
	munmap(ring->control, (size_t)getpagesize() + ring->size);
	close(ring->fd);
	ring->control = NULL;
}

static const void *ring_at(const struct ring *ring, uint64_t position)
{
	return ring->data + (position & (ring->size - 1));
}

static uint64_t read_head(const struct ring *ring)
{
	return ring->tail + (ring_load_head(&ring->control->data_head) - (unsigned long)ring->tail);
}

static void read_time(struct ring *ring)
{
	const struct perf_event_header *record = ring_at(ring, ring->tail);

	if (ring_is_empty(ring))
		return;

	size_t offset = record->type == PERF_RECORD_SAMPLE ? SAMPLE_TIME_OFFSET
							   : record->size - TRAILER_TIME_FROM_END;

	ring->time = *(const uint64_t *)ring_at(ring, ring->tail + offset);
}

void ring_refresh(struct ring *ring)
{
	ring->head = read_head(ring);
	read_time(ring);
}

const struct perf_event_header *ring_peek(const struct ring *ring, struct record_buffer *scratch)
{
	const struct perf_event_header *record = ring_at(ring, ring->tail);
	size_t before_end = ring->size - (ring->tail & (ring->size - 1));

	if (record->size <= before_end)
		return record;
	memcpy(scratch->bytes, record, before_end);
	memcpy(scratch->bytes + before_end, ring->data, record->size - before_end);
	return &scratch->header;
}

void ring_advance(struct ring *ring)
{
	const struct perf_event_header *record = ring_at(ring, ring->tail);

	ring->was_full |= ring->head - ring->tail > ring->size / 2;
	ring->tail += record->size;
	ring_store_tail(&ring->control->data_tail, ring->tail);
	read_time(ring);
}

const struct perf_event_header *ring_record_with_id(const struct perf_event_header *record,
						    uint64_t id, struct record_buffer *buffer)
{
	memmove(buffer->bytes, record, record->size);
	memcpy(buffer->bytes + buffer->header.size - sizeof(id), &id, sizeof(id));
	return &buffer->header;
}

/* A thread's rename is a record, on the CPU that the thread runs on. */
void ring_provoke(const struct ring *ring)
{
	cpu_set_t allowed;
	cpu_set_t only;
	char name[16] = "";

	CPU_ZERO(&only);
	CPU_SET(ring->cpu, &only);
	if (sched_getaffinity(0, sizeof(allowed), &allowed) < 0 ||
	    sched_setaffinity(0, sizeof(only), &only) < 0)
		return;
	ioctl(ring->fd, PERF_EVENT_IOC_ENABLE, 0);
	syscall(SYS_prctl, PR_GET_NAME, name);
	syscall(SYS_prctl, PR_SET_NAME, name);
	ioctl(ring->fd, PERF_EVENT_IOC_DISABLE, 0);
	sched_setaffinity(0, sizeof(allowed), &allowed);
}

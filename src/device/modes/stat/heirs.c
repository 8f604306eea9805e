#include "device/modes/stat/heirs.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define RING_SIZE (256 * KIB)

bool heirs_start(struct heirs *heirs)
{
	struct event_opener opener = { 0 };
	struct cpu_set online;
	struct error ignored;

	cpu_set_online(&online);
	for (uint16_t cpu = 0; cpu < MAX_CPUS; cpu++) {
		struct ring *ring = &heirs->rings[heirs->ring_count];

		if (!cpu_set_has(&online, cpu))
			continue;
		*ring = (struct ring){ .size = RING_SIZE, .cpu = cpu };
		if (ring_open(ring, &opener, KERNEL_CLOCK, 0, &ignored) < 0)
			return false;
		heirs->ring_count++;
	}
	return true;
}

static int open_tag(int tid, int cpu, struct error *err)
{
	struct event_opener opener = { 0 };
	struct event_spec spec = { .attr = { .type = PERF_TYPE_SOFTWARE,
					     .config = PERF_COUNT_SW_DUMMY,
					     .sample_type = RING_SAMPLE_TYPE,
					     .sample_id_all = 1,
					     .exclude_kernel = 1,
					     .context_switch = 1,
					     .inherit = 1 } };

	return event_open(&opener, &spec, &(struct event_place){ tid, cpu, -1, false }, err);
}

void heirs_tag(struct heirs *heirs, int tid)
{
	for (struct ring *ring = heirs->rings; ring < heirs->rings + heirs->ring_count; ring++) {
		struct error err = { 0 };
		int fd = heirs->tag_count < MAX_TAGS ? open_tag(tid, ring->cpu, &err) : -1;

		if (fd < 0) {
			heirs->uncertain |= err.number != ESRCH;
			return;
		}
		heirs->tags[heirs->tag_count++] = fd;
		heirs->uncertain |= ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0;
	}
}

/* Heeds the tags whose ids are below `id_limit`. */
static void read_reports(struct heirs *heirs, uint64_t id_limit)
{
	static const struct sample_layout layout = { .sample_type = RING_SAMPLE_TYPE,
						     .has_trailer = true };

	for (struct ring *ring = heirs->rings; ring < heirs->rings + heirs->ring_count; ring++) {
		for (ring_refresh(ring); !ring_is_empty(ring); ring_advance(ring)) {
			const struct perf_event_header *record = ring_peek(ring, &heirs->scratch);
			struct record_origin origin;

			heirs->uncertain |= record->type == PERF_RECORD_LOST;
			if (record->type == PERF_RECORD_SWITCH &&
			    record_origin_parse(&layout, record, &origin) &&
			    origin.tid < MAX_THREAD_ID && origin.id < id_limit)
				heirs->reported[origin.tid / 64] |= bit(origin.tid % 64);
		}
	}
}

bool heirs_include(struct heirs *heirs, int tid)
{
	read_reports(heirs, UINT64_MAX);
	return tid < MAX_THREAD_ID && (heirs->reported[tid / 64] & bit((unsigned)tid % 64));
}

static void remove_tags_from(struct heirs *heirs, size_t count)
{
	while (heirs->tag_count > count)
		close(heirs->tags[--heirs->tag_count]);
}

/* The kernel gives out ids in rising order. */
void heirs_withdraw(struct heirs *heirs, size_t count)
{
	uint64_t first_id = UINT64_MAX;

	if (heirs->tag_count > count)
		ioctl(heirs->tags[count], (int)PERF_EVENT_IOC_ID, &first_id);
	remove_tags_from(heirs, count);
	read_reports(heirs, first_id);
}

void heirs_stop(struct heirs *heirs)
{
	remove_tags_from(heirs, 0);
	while (heirs->ring_count)
		ring_close(&heirs->rings[--heirs->ring_count]);
}

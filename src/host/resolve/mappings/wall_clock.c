#include "host/resolve/mappings/wall_clock.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "host/resolve/mappings/this_machine.h"

/* The clock of perf events is nearer than this to CLOCK_MONOTONIC_RAW. */
#define ROUGH_DOUBT (3600 * SECOND)

/* Real time is steered, and the clock of perf events is not. They part by one in this many. */
#define DRIFT 10000

void wall_clock_see(struct wall_clock *clock, const struct clock_record *record)
{
	if (!clock->began)
		clock->began = record->realtime;
	clock->latest = *record;
}

/* No call reads the clock of perf events, so this makes a record, by taking its own name again. */
static struct clock_record read_event_clock(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(attr),
					.config = PERF_COUNT_SW_DUMMY,
					.sample_type = PERF_SAMPLE_TIME,
					.exclude_kernel = 1,
					.exclude_hv = 1,
					.comm = 1,
					.sample_id_all = 1 };
	const struct sample_layout layout = sample_layout_of(&attr);
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	size_t page = (size_t)getpagesize();
	char *ring = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), name[16];
	struct clock_record now = { 0 };
	struct record_origin origin;

	if (ring != MAP_FAILED) {
		const struct perf_event_header *record = (const void *)(ring + page);

		if (!prctl(PR_GET_NAME, name) && !prctl(PR_SET_NAME, name) &&
		    record->type == PERF_RECORD_COMM &&
		    record_origin_parse(&layout, record, &origin))
			now = (struct clock_record){ .time = origin.time,
						     .realtime = clock_read(CLOCK_REALTIME) };
		munmap(ring, 2 * page);
	}
	if (fd >= 0)
		close(fd);
	return now;
}

/*
 * A perf.data seldom ties its clock to real time. One from this machine is taken to be of this
 * boot: if it is of an earlier one, its mappings only seem later than they were.
 */
static bool changed_later_in_this_boot(struct wall_clock *clock, uint64_t changed, uint64_t time)
{
	uint64_t boot = clock_read(CLOCK_REALTIME) - clock_read(CLOCK_MONOTONIC_RAW);

	if (changed + ROUGH_DOUBT < boot + time)
		return false;
	if (!clock->measured)
		clock->here = read_event_clock();
	clock->measured = true;

	uint64_t age = clock->here.time - time;

	return time < clock->here.time && changed > clock->here.realtime - age + age / DRIFT;
}

bool wall_clock_is_unchanged_since(struct wall_clock *clock, const struct catalog *catalog,
				   uint64_t changed, uint64_t time)
{
	const char *written = catalog_property(catalog, PROPERTY_WRITTEN);

	if (time && clock->latest.time)
		return changed <= clock->latest.realtime + (time - clock->latest.time);
	if (clock->began)
		return changed <= clock->began;
	if (written && changed > strtoull(written, NULL, 10))
		return false;
	if (!time)
		time = clock->start_time;
	return !time || !catalog->first || catalog->first->attr.use_clockid ||
	       !this_release_recorded(catalog) || !changed_later_in_this_boot(clock, changed, time);
}

#include "device/features/deep_stacks/long_dumps.h"

#include <sys/ioctl.h>
#include <unistd.h>

#define LEAST_RING (512 * KIB)

/* They fill the rings twice as fast, so they end when no sample has needed them for this long. */
#define LINGER SECOND

/* A thread that is made during a switch can inherit the state from before, so it is done twice. */
#define REPEAT_AFTER (5 * MILLISECOND)

void long_dumps_open(struct long_dumps *dumps, struct event_plan *plan, struct drain *drain)
{
	struct perf_sampler *sampler = drain_perf_sampler(drain);
	struct event_spec twin = plan->events.events[0];

	if (!sampler)
		return;

	size_t count, ring_count;
	const struct counter *counters = perf_sampler_counters(sampler, &count);
	struct error ignored;

	/* Other targets have a counter for each thread, or would all pay for one deep process. */
	if (plan->target.kind != TARGET_COMMAND || !twin.attr.enable_on_exec || twin.fetches ||
	    twin.attr.precise_ip || twin.roles != ROLE_SAMPLED || !plan->events.events[1].leader ||
	    perf_sampler_rings(sampler, &ring_count)->size < LEAST_RING)
		return;
	/* A hit at the very moment of a switch can count twice or never, and -c 1 must be exact. */
	if (!twin.attr.freq && twin.attr.sample_period == 1)
		return;
	twin.attr.enable_on_exec = 0;
	twin.attr.sample_stack_user = LONG_DUMP_SIZE;
	for (size_t i = 0; i < count; i++) {
		struct counter counter = counters[i];

		if (counter.event)
			continue;
		counter.fd = event_open(
			&plan->opener, &twin,
			&(struct event_place){ plan->target.ids[0], counter.cpu, -1, false },
			&ignored);
		if (counter.fd < 0)
			return;
		if (ioctl(counter.fd, PERF_EVENT_IOC_SET_OUTPUT, counters[i].fd) < 0 ||
		    !perf_sampler_adopt(sampler, counter)) {
			close(counter.fd);
			return;
		}
	}
	dumps->first_twin = count;
}

bool long_dumps_is_double(const struct long_dumps *dumps, const struct event_plan *plan,
			  const struct sample *sample)
{
	bool is_long = sample->stack_room > plan->events.events->attr.sample_stack_user;

	return sample->time < dumps->ended && sample->time >= dumps->began &&
	       (is_long == dumps->is_on) != (sample->time >= dumps->cut);
}

/* Returns the time when it is done. */
static uint64_t control(const struct long_dumps *dumps, struct drain *drain, bool twins,
			int request)
{
	size_t count;
	const struct counter *counters = perf_sampler_counters(drain_perf_sampler(drain), &count);

	for (size_t i = 0; i < count; i++) {
		if (!counters[i].event && (i >= dumps->first_twin) == twins)
			ioctl(counters[i].fd, request, 0);
	}
	return drain_now(drain);
}

void long_dumps_switch(struct long_dumps *dumps, struct drain *drain, uint64_t now)
{
	if (dumps->is_needed)
		dumps->off_at = now + LINGER;
	dumps->is_needed = false;

	bool turns = dumps->is_on != (now < dumps->off_at);

	if (!dumps->first_twin || drain_has_stopped(drain))
		return;
	if (turns || (dumps->repeat_at && now >= dumps->repeat_at)) {
		dumps->is_on ^= turns;
		dumps->repeat_at = turns ? now + REPEAT_AFTER : 0;

		/* This thread can be held up at any point, so one twin starts before the other
		 * stops. */
		uint64_t began = drain_now(drain);
		uint64_t cut = control(dumps, drain, dumps->is_on, PERF_EVENT_IOC_ENABLE);
		uint64_t ended = control(dumps, drain, !dumps->is_on, PERF_EVENT_IOC_DISABLE);

		if (turns) {
			dumps->began = began;
			dumps->cut = cut;
			dumps->ended = ended;
		}
	}
	if (dumps->repeat_at)
		drain_wake_by(drain, dumps->repeat_at);
}

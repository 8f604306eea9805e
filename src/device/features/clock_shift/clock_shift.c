#include "device/features/clock_shift/clock_shift.h"

#include <sys/timerfd.h>
#include <unistd.h>

#include "device/kernel/namespaces.h"

#define READINGS 4

struct clock_shift {
	uint64_t namespace_shift; /* of this process's CLOCK_MONOTONIC from the kernel's */
	uint64_t shift;
	int alarm; /* readable once the clock has been set, or the machine has woken; or -1 */
};

static bool wanted(const void *settings, const struct event_plan *plan)
{
	(void)settings;
	return plan->clock.id != CLOCK_MONOTONIC && plan->clock.id != CLOCK_MONOTONIC_RAW;
}

static int adjust_events(void *settings, struct event_plan *plan, struct error *err)
{
	(void)settings, (void)err;
	for (size_t i = 0; i < plan->events.count; i++) {
		const struct perf_event_attr *attr = &plan->events.events[i].attr;

		plan->opener.only_monotonic |=
			attr->use_clockid && attr->type != PERF_TYPE_SOFTWARE;
	}
	return 0;
}

/* Reads the chosen clock between two readings of the other, and trusts the closest pair. */
static void follow_clock(struct clock_shift *state, struct drain *drain)
{
	uint64_t doubt = UINT64_MAX, shift = 0;

	for (unsigned i = 0; i < READINGS; i++) {
		uint64_t before = clock_now(), chosen = drain_now(drain);
		uint64_t took = clock_now() - before;

		if (took < doubt) {
			doubt = took;
			shift = chosen - (before + took / 2 - state->namespace_shift);
		}
	}
	/* A change within the doubt is none, and would only disturb durations. */
	doubt += MILLISECOND;
	if (!state->shift || shift - state->shift + doubt > 2 * doubt)
		perf_sampler_shift_times(drain_perf_sampler(drain), state->shift = shift);
}

static int start(const struct feature_use *use, struct event_plan *plan, struct drain *drain,
		 struct error *err)
{
	static const struct itimerspec never = { 0 };
	struct clock_shift *state = use->state;

	(void)err;
	if (!plan->opener.only_monotonic)
		return 0;
	state->namespace_shift = (uint64_t)namespace_clock_shift(CLOCK_MONOTONIC);
	state->alarm = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC);
	timerfd_settime(state->alarm, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, NULL);
	drain_watch(drain, state->alarm);
	follow_clock(state, drain);
	return 0;
}

/* What was in the rings when the offset changed has just been drained, with the old one. */
static void after_drain(void *argument, struct drain *drain, uint64_t now)
{
	struct clock_shift *state = argument;

	if (!drain_plan(drain)->opener.only_monotonic)
		return;
	/* Reading makes the alarm ready for the next change. Without one, each pass finds out. */
	(void)!read(state->alarm, &now, sizeof(now));
	follow_clock(state, drain);
}

static void release(const struct feature_use *use, const struct event_plan *plan)
{
	const struct clock_shift *state = use->state;

	(void)plan;
	if (state && state->alarm > 0)
		close(state->alarm);
}

const struct feature clock_shift_feature = {
	.stage = STAGE_STORE,
	.wanted = wanted,
	.adjust_events = adjust_events,
	.memory.state = sizeof(struct clock_shift),
	.start = start,
	.after_drain = after_drain,
	.release = release,
};

#include "device/features/rate/rate.h"

#include <inttypes.h>

#include "base/clock.h"

#define MOST_STRIDE 65536
#define STEP (50 * MILLISECOND)
#define USUAL_COST 256	/* bytes a sample, until more is known */
#define FIRST_GUESS MIB /* bytes a second that all the samples would take; less with ptrace */
#define MOST_RATE GIB
#define SLOW_LINK (16 * KIB) /* a second */

struct rate {
	uint64_t limit;
	uint32_t cost;	 /* of 16 recent samples, in bytes */
	uint64_t demand; /* samples a second, of late */
	uint64_t step_time;
	size_t allowed; /* bytes so far; it may wrap, as the count of written bytes does */
	uint64_t kept;
	uint64_t seen; /* up to the last step */
	uint32_t stride;
	bool thinned;

	/* The batch just before the last sample went in, which tells that sample's size. */
	size_t batch_size;
	uint64_t puts;
};

static bool wanted(const void *settings, const struct event_plan *plan)
{
	(void)plan;
	return ((const struct rate_settings *)settings)->limit;
}

static int adjust_events(void *settings, struct event_plan *plan, struct error *err)
{
	(void)err;
	plan->slow_link = ((const struct rate_settings *)settings)->limit <= SLOW_LINK;
	return 0;
}

static void set_stride(struct rate *rate, struct drain *drain, uint64_t needed, uint64_t budget)
{
	rate->stride = (uint32_t)min_u64(needed / (budget + 1) + 1, MOST_STRIDE);
	rate->thinned |= rate->stride > 1;
	drain_thin(drain, rate->stride);
}

static int start(const struct feature_use *use, struct event_plan *plan, struct drain *drain,
		 struct error *err)
{
	struct rate *rate = use->state;

	(void)err;
	rate->limit = ((const struct rate_settings *)use->settings)->limit;
	rate->cost = 16 * USUAL_COST;
	set_stride(rate, drain, plan->ptrace ? FIRST_GUESS / 64 : FIRST_GUESS, rate->limit);
	rate->step_time = clock_now();
	return 0;
}

static size_t on_the_link(const struct output_progress *progress, size_t size)
{
	return progress->armored ? size + size * 5 / 8 : size;
}

static void learn_cost(const struct output_progress *progress, struct rate *rate)
{
	if (rate->puts == progress->puts && progress->open >= rate->batch_size)
		rate->cost += (uint32_t)(progress->open - rate->batch_size) - rate->cost / 16;
	rate->puts = 0;
}

static bool see_sample(void *state, struct drain *drain, uint32_t event, struct sample *sample)
{
	struct rate *rate = state;
	const struct output_progress progress = drain_progress(drain);

	(void)sample;
	learn_cost(&progress, rate);
	if (!drain_plan(drain)->events.events[event].thinning)
		return true;
	rate->kept++;
	rate->batch_size = progress.open;
	rate->puts = progress.puts + 1;
	return true;
}

/* Bytes beyond the limit, such as the first mappings, are saved up for within about a second. */
static size_t next_budget(const struct output_progress *progress, struct rate *rate,
			  uint64_t milliseconds)
{

	size_t limit = min_u64(rate->limit, MOST_RATE) / 16 * 15;
	size_t made = progress->written + on_the_link(progress, progress->queued + progress->open);

	rate->allowed += limit * milliseconds / 1000;
	if ((ptrdiff_t)(rate->allowed - made) > 0)
		rate->allowed = made;
	return limit - min_u64(made - rate->allowed, limit - limit / 8);
}

static void after_drain(void *state, struct drain *drain, uint64_t now)
{
	struct rate *rate = state;
	const struct output_progress progress = drain_progress(drain);

	learn_cost(&progress, rate);
	/* The ptrace sampler's queue seldom fills enough to bring on a pass. */
	if (drain_plan(drain)->ptrace)
		drain_wake_by(drain, now + STEP);
	if (now - rate->step_time < STEP)
		return;

	uint64_t milliseconds = (now - rate->step_time) / MILLISECOND;
	uint64_t seen = drain_thin(drain, rate->stride);
	uint64_t demand = (seen - rate->seen) * 1000 / milliseconds;

	/* It rises at once and falls slowly, so that a burst finds the stride still high. */
	rate->demand = max_u64(demand, (rate->demand * 7 + demand) / 8);

	uint64_t needed = rate->demand * on_the_link(&progress, rate->cost) / 16;
	uint64_t budget = next_budget(&progress, rate, milliseconds);

	set_stride(rate, drain, needed, budget);
	rate->seen = seen;
	rate->step_time = now;
}

static void stop(void *state, struct drain *drain)
{
	const struct rate *rate = state;
	uint64_t seen = drain_thin(drain, rate->stride);

	if (rate->thinned && rate->kept < seen)
		notify(drain_plan(drain)->notifier,
		       "--max-rate kept %" PRIu64 " of %" PRIu64
		       " samples, whose periods estimate the total",
		       rate->kept, seen);
	if (rate->allowed + rate->limit < drain_progress(drain).written)
		notify(drain_plan(drain)->notifier,
		       "names, mappings and traces alone took more than --max-rate");
}

const struct option_spec rate_options[] = {
	{ "max-rate", 0, "BYTES", option_size, offsetof(struct rate_settings, limit),
	  "sample less often to write at most this much a second" },
	{ 0 },
};

const struct feature rate_feature = {
	.stage = STAGE_STORE,
	.wanted = wanted,
	.adjust_events = adjust_events,
	.memory.state = sizeof(struct rate),
	.start = start,
	.see_sample = see_sample,
	.after_drain = after_drain,
	.stop = stop,
};

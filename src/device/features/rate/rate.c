#include "device/features/rate/rate.h"

#include <inttypes.h>

#include "base/clock.h"

#define WHOLE 65536 /* the share that keeps every sample */
#define STEP (50 * MILLISECOND)
#define USUAL_COST 256 /* bytes a sample, until more is known */
#define MOST_RATE GIB
#define SLOW_LINK (16 * KIB) /* a second */

/* One event on one CPU. */
struct thinning {
	uint64_t period; /* since the last sample that was kept */
	uint32_t count;
	uint32_t phase;
};

struct rate {
	uint64_t limit;
	uint32_t share;	  /* of the samples that are kept, out of WHOLE */
	uint32_t offered; /* samples in this step */
	uint32_t cost;	  /* of 16 recent samples, in bytes */
	uint64_t demand;  /* samples a second, of late */
	uint64_t step_time;
	size_t allowed; /* bytes so far; it may wrap, as the count of written bytes does */
	uint64_t kept;
	uint64_t seen;
	uint64_t carried; /* samples whose periods are in those that were kept */

	/* The batch just before the last sample went in, which tells that sample's size. */
	size_t batch_size;
	uint64_t puts;

	struct thinning thinnings[];
};

static bool wanted(const void *settings, const struct event_plan *plan)
{
	(void)plan;
	return ((const struct rate_settings *)settings)->limit;
}

/* Asked for periods, the kernel samples these at every hit, whatever -c says. */
static bool can_have_periods(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE
		       ? attr->config <= PERF_COUNT_SW_TASK_CLOCK
		       : attr->type != PERF_TYPE_TRACEPOINT && attr->type != PERF_TYPE_BREAKPOINT;
}

static int adjust_events(void *settings, struct event_plan *plan, struct error *err)
{
	(void)err;
	plan->slow_link = ((const struct rate_settings *)settings)->limit <= SLOW_LINK;
	for (size_t i = 0; i < plan->events.count; i++) {
		struct event_spec *spec = &plan->events.events[i];

		if (spec->roles == ROLE_SAMPLED && can_have_periods(&spec->attr))
			spec->attr.sample_type |= PERF_SAMPLE_PERIOD;
	}
	return 0;
}

static struct feature_memory more_memory(const void *settings, const struct event_plan *plan)
{
	(void)settings;
	return (struct feature_memory){ .state = plan->events.count *
						 cpu_set_end(&plan->target.cpus) *
						 sizeof(struct thinning) };
}

static int start(const struct feature_use *use, struct event_plan *plan, struct drain *drain,
		 struct error *err)
{
	struct rate *rate = use->state;

	(void)plan, (void)drain, (void)err;
	rate->limit = ((const struct rate_settings *)use->settings)->limit;
	rate->cost = 16 * USUAL_COST;
	rate->share = (uint32_t)min_u64(rate->limit / 16, WHOLE);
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
	const struct event_list *events = &drain_plan(drain)->events;
	const struct output_progress progress = drain_progress(drain);

	learn_cost(&progress, rate);
	/* A system call or a wait is made of several samples, which are no use apart. */
	if (events->events[event].roles != ROLE_SAMPLED || !(sample->type & PERF_SAMPLE_PERIOD))
		return true;

	struct thinning *thinning = &rate->thinnings[sample->cpu * events->count + event];

	rate->offered++;
	rate->seen++;
	thinning->period += sample->period;
	thinning->count++;
	thinning->phase += rate->share;
	if (thinning->phase < WHOLE)
		return false;
	thinning->phase -= WHOLE;
	sample->period = thinning->period;
	rate->carried += thinning->count;
	thinning->period = thinning->count = 0;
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
	if (now - rate->step_time < STEP)
		return;

	uint64_t milliseconds = (now - rate->step_time) / MILLISECOND;
	uint64_t demand = (uint64_t)rate->offered * 1000 / milliseconds;

	/* It rises at once and falls slowly, so that a burst finds the share still low. */
	rate->demand = max_u64(demand, (rate->demand * 7 + demand) / 8);

	uint64_t needed = rate->demand * on_the_link(&progress, rate->cost) / 16;
	uint64_t budget = next_budget(&progress, rate, milliseconds);

	rate->share = (uint32_t)min_u64(budget * WHOLE / (needed + 1) + 1, WHOLE);
	rate->offered = 0;
	rate->step_time = now;
}

static void stop(void *state, struct drain *drain)
{
	const struct rate *rate = state;

	if (rate->kept < rate->seen)
		notify(drain_plan(drain)->notifier,
		       "--max-rate kept %" PRIu64 " of %" PRIu64
		       " samples, with the periods of all but the last %" PRIu64,
		       rate->kept, rate->seen, rate->seen - rate->carried);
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
	.more_memory = more_memory,
	.start = start,
	.see_sample = see_sample,
	.after_drain = after_drain,
	.stop = stop,
};

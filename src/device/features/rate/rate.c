/*
 * --max-rate: keeps an even share of the samples, and adds the periods of the others to the next
 * one kept. The kernel's own period will not do: a change misses the threads that inherited it.
 */
#include <inttypes.h>

#include "base/clock.h"
#include "device/recorder/recorder.h"

#define WHOLE 65536 /* the share that keeps every sample */
#define STEP (50 * MILLISECOND)
#define USUAL_COST 256 /* bytes a sample, until more is known */
#define MOST_RATE GIB

/* One event on one CPU. */
struct thinning {
	uint64_t period; /* since the last sample that was kept */
	uint32_t count;
	uint32_t phase;
};

struct rate {
	uint32_t share;
	uint32_t offered; /* samples in this step */
	uint32_t cost;	  /* of 16 recent samples, in bytes */
	uint64_t demand;  /* samples a second, of late */
	uint64_t step_time;
	size_t allowed; /* bytes so far; it may wrap, as writer.sent does */
	uint64_t kept;
	uint64_t seen;
	uint64_t carried; /* samples whose periods are in those that were kept */

	/* The batch just before the last sample went in, which tells that sample's size. */
	size_t batch_size;
	uint64_t puts;

	struct thinning thinnings[];
};

static bool wanted(const struct recorder *recorder)
{
	return recorder->options->max_rate;
}

/* Asked for periods, the kernel samples these at every hit, whatever -c says. */
static bool can_have_periods(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE
		       ? attr->config <= PERF_COUNT_SW_TASK_CLOCK
		       : attr->type != PERF_TYPE_TRACEPOINT && attr->type != PERF_TYPE_BREAKPOINT;
}

static int adjust_events(struct recorder *recorder, struct error *err)
{
	(void)err;
	for (size_t i = 0; i < recorder->events.count; i++) {
		struct event_spec *spec = &recorder->events.events[i];

		if (spec->roles == ROLE_SAMPLED && can_have_periods(&spec->attr))
			spec->attr.sample_type |= PERF_SAMPLE_PERIOD;
	}
	return 0;
}

static size_t state_extra(const struct recorder *recorder)
{
	return recorder->events.count * cpu_set_end(&recorder->target.cpus) *
	       sizeof(struct thinning);
}

static int start(struct recorder *recorder, void *state, struct error *err)
{
	struct rate *rate = state;

	(void)err;
	rate->cost = 16 * USUAL_COST;
	rate->share = (uint32_t)min_u64(recorder->options->max_rate / 16, WHOLE);
	rate->step_time = clock_now();
	return 0;
}

static size_t on_the_link(const struct recorder *recorder, size_t size)
{
	return recorder->writer.destination->armored ? size + size * 5 / 8 : size;
}

static void learn_cost(const struct recorder *recorder, struct rate *rate)
{
	size_t size = encoder_batch_size(recorder->encoder);

	if (rate->puts == recorder->feed.puts && size >= rate->batch_size)
		rate->cost += (uint32_t)(size - rate->batch_size) - rate->cost / 16;
	rate->puts = 0;
}

static bool see_sample(struct recorder *recorder, void *state, uint32_t event,
		       struct sample *sample)
{
	struct rate *rate = state;
	struct thinning *thinning = &rate->thinnings[sample->cpu * recorder->events.count + event];

	learn_cost(recorder, rate);
	/* A system call or a wait is made of several samples, which are no use apart. */
	if (recorder->events.events[event].roles != ROLE_SAMPLED ||
	    !(sample->type & PERF_SAMPLE_PERIOD))
		return true;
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
	rate->batch_size = encoder_batch_size(recorder->encoder);
	rate->puts = recorder->feed.puts + 1;
	return true;
}

/* Bytes beyond the limit, such as the first mappings, are saved up for within about a second. */
static size_t next_budget(const struct recorder *recorder, struct rate *rate, uint64_t milliseconds)
{
	const struct writer *writer = &recorder->writer;
	size_t limit = min_u64(recorder->options->max_rate, MOST_RATE) / 16 * 15;
	size_t made =
		writer->sent + on_the_link(recorder, staging_used(&writer->staging) +
							     encoder_batch_size(recorder->encoder));

	rate->allowed += limit * milliseconds / 1000;
	if ((ssize_t)(rate->allowed - made) > 0)
		rate->allowed = made;
	return limit - min_u64(made - rate->allowed, limit - limit / 8);
}

static void after_drain(struct recorder *recorder, void *state, uint64_t now, unsigned requests)
{
	struct rate *rate = state;

	(void)requests;
	learn_cost(recorder, rate);
	if (now - rate->step_time < STEP)
		return;

	uint64_t milliseconds = (now - rate->step_time) / MILLISECOND;
	uint64_t demand = (uint64_t)rate->offered * 1000 / milliseconds;

	/* It rises at once and falls slowly, so that a burst finds the share still low. */
	rate->demand = max_u64(demand, (rate->demand * 7 + demand) / 8);

	uint64_t needed = rate->demand * on_the_link(recorder, rate->cost) / 16;
	uint64_t budget = next_budget(recorder, rate, milliseconds);

	rate->share = (uint32_t)min_u64(budget * WHOLE / (needed + 1) + 1, WHOLE);
	rate->offered = 0;
	rate->step_time = now;
}

static void stop(struct recorder *recorder, void *state)
{
	const struct rate *rate = state;

	if (rate->kept < rate->seen)
		notify(recorder->notifier,
		       "--max-rate kept %" PRIu64 " of %" PRIu64
		       " samples, with the periods of all but the last %" PRIu64,
		       rate->kept, rate->seen, rate->seen - rate->carried);
	if (rate->allowed + recorder->options->max_rate < recorder->writer.sent)
		notify(recorder->notifier,
		       "names, mappings and traces alone took more than --max-rate");
}

const struct feature rate_feature = {
	.wanted = wanted,
	.adjust_events = adjust_events,
	.state_size = sizeof(struct rate),
	.state_extra = state_extra,
	.start = start,
	.see_sample = see_sample,
	.after_drain = after_drain,
	.stop = stop,
};

#include "host/output/trigger/last_seconds.h"

#include "host/output/common/sample_facts.h"

#define LEAST_SPAN (100 * MILLISECOND) /* a shorter one has too few samples to tell anything */

static uint64_t choose_step(uint64_t length)
{
	static const uint64_t steps[] = { 200 * MILLISECOND, 500 * MILLISECOND };

	for (size_t i = 0; i < COUNT_OF(steps); i++) {
		if (length <= MOST_STEPS / 2 * steps[i])
			return steps[i];
	}
	return STORY_SPAN / MOST_STEPS;
}

/* Keeps the list in order as one function's count grows. */
static void rank(struct function_samples *hottest, struct function_samples entry)
{
	size_t at = 0;

	while (at < HOTTEST_IN_SPAN - 1 && hottest[at].function != entry.function)
		at++;
	if (hottest[at].samples >= entry.samples)
		return;
	for (; at && hottest[at - 1].samples < entry.samples; at--)
		hottest[at] = hottest[at - 1];
	hottest[at] = entry;
}

static uint64_t duration_of(const struct past_sample *sample)
{
	return sample_duration(&(struct resolved){
		.event = sample->event,
		.period = sample->period,
		.base_period = sample->base_period,
	});
}

/* Takes the samples from `*next` up to the span's end. */
static void fill_span(struct busy_span *span, const struct past *past, size_t *next)
{
	struct map counts = { 0 };

	for (; *next < past->samples.count && past->samples.items[*next].time <= span->end;
	     ++*next) {
		const struct past_sample *sample = &past->samples.items[*next];
		const struct function *function = sample->frame->function;

		span->samples++;
		span->cpu_time += duration_of(sample);
		rank(span->hottest,
		     (struct function_samples){ function,
						++map_slot(&counts, function->id, 0)->number });
	}
	map_free(&counts);
}

/* When the work began that a sample stands for. Past the last sample, it gives `end`. */
static uint64_t work_start(const struct past *past, size_t index, uint64_t end)
{
	if (index >= past->samples.count)
		return end;

	const struct past_sample *sample = &past->samples.items[index];

	return sample->time - min_u64(max_u64(duration_of(sample), 1), sample->time);
}

/*
 * A pause of a step or more is a span of its own, from sample to sample, so that it never dilutes
 * the work beside it. Work is cut at whole steps before `end`, into pieces of half a step or more.
 */
static uint64_t span_end(const struct past *past, size_t next, uint64_t start, uint64_t end,
			 uint64_t step)
{
	if (work_start(past, next, end) >= start + step)
		return work_start(past, next, end);

	uint64_t cut = end - (end - min_u64(start + step / 2, end)) / step * step;

	for (size_t i = next; i < past->samples.count; i++) {
		const struct past_sample *sample = &past->samples.items[i];

		if (sample->time >= cut + step / 2)
			break;
		if (work_start(past, i + 1, end) >= sample->time + step)
			return max_u64(sample->time, start + duration_of(sample));
	}
	return cut;
}

size_t last_seconds_divide(const struct trigger_story *story, struct busy_span spans[MOST_SPANS])
{
	uint64_t end = story->trigger.record.time, start = story->past_start;
	uint64_t step = choose_step(end - start);
	size_t count = 0, next = 0;

	if (!start || end - start < LEAST_SPAN)
		return 0;
	for (; start < end; start = spans[count++].end) {
		uint64_t until = count + 1 < MOST_SPANS
					 ? span_end(&story->past, next, start, end, step)
					 : end;

		spans[count] = (struct busy_span){ .start = start, .end = min_u64(until, end) };
		fill_span(&spans[count], &story->past, &next);
	}
	return count;
}

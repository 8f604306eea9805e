#include "host/output/trigger/last_seconds.h"

#include "host/output/common/sample_facts.h"

#define LEAST_SPAN (100 * MILLISECOND) /* a shorter one has too few samples to tell anything */

static uint64_t choose_step(uint64_t length)
{
	static const uint64_t steps[] = { 200 * MILLISECOND, 500 * MILLISECOND };

	for (size_t i = 0; i < COUNT_OF(steps); i++) {
		if (length <= MOST_SPANS / 2 * steps[i])
			return steps[i];
	}
	return STORY_SPAN / MOST_SPANS;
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

/* Takes the samples from `*next` up to the span's end. */
static void fill_span(struct busy_span *span, const struct past *past, size_t *next)
{
	struct map counts = { 0 };

	for (; *next < past->samples.count && past->samples.items[*next].time <= span->end;
	     ++*next) {
		const struct past_sample *sample = &past->samples.items[*next];
		const struct function *function = sample->frame->function;

		span->samples++;
		span->cpu_time += sample_duration(&(struct resolved){
			.event = sample->event,
			.period = sample->period,
			.base_period = sample->base_period,
		});
		rank(span->hottest,
		     (struct function_samples){ function,
						++map_slot(&counts, function->id, 0)->number });
	}
	map_free(&counts);
}

size_t last_seconds_divide(const struct trigger_story *story, struct busy_span spans[MOST_SPANS])
{
	uint64_t end = story->trigger.record.time, start = story->past_start;
	uint64_t step = choose_step(end - start);
	/* The first span takes what is left over, so that none is too short to hold samples. */
	size_t left = (size_t)max_u64((end - start + step / 2) / step, 1);
	size_t count = 0, next = 0;

	if (!start || end - start < LEAST_SPAN)
		return 0;
	while (left--) {
		struct busy_span span = { .start = start, .end = end - left * step };

		fill_span(&span, &story->past, &next);
		if (count && !span.samples && !spans[count - 1].samples)
			spans[count - 1].end = span.end;
		else
			spans[count++] = span;
		start = span.end;
	}
	return count;
}

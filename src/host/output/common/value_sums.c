#include "host/output/common/value_sums.h"

#include <inttypes.h>

#include "host/output/common/by_id.h"

#define LARGEST_REAL 1e250 /* beyond it, a sum might be infinite */
#define LEAST_UNIT 1e-300
#define WHOLE_IN_UNITS 1e12 /* the whole stays just below it */

static const struct {
	const char *name, *words;
} fault_texts[VALUE_FAULT_COUNT] = {
	[FAULT_ABSENT] = { "absent", "no such value" },
	[FAULT_UNREAD] = { "unread", "a value that could not be read" },
	[FAULT_NEGATIVE] = { "negative", "a negative value" },
	[FAULT_NOT_NUMBER] = { "not_a_number", "a value that is not a number" },
};

const char *value_fault_name(enum value_fault fault)
{
	return fault_texts[fault].name;
}

const char *value_fault_words(enum value_fault fault)
{
	return fault_texts[fault].words;
}

/* Whether the event is something that happens, as a probe is hit, and not a clock or a counter. */
static bool counts_hits(const struct resolved *sample)
{
	uint32_t type = sample->event->attr.type;

	if (type == PERF_TYPE_SOFTWARE)
		return !event_is_clock(sample->event);
	return type == PERF_TYPE_TRACEPOINT || type == PERF_TYPE_BREAKPOINT ||
	       sample->fields.count || strstr(sample->event->name, "probe:");
}

/* The period of a sample that stands for itself alone, or 0 where periods do not tell. */
static uint64_t single_period(const struct resolved *sample)
{
	const struct stream_event *event = sample->event;

	/* The kernel gives these tracepoints the nanoseconds that they report as their period. */
	if (text_after(event->name, "sched:sched_stat_")) {
		const struct value *time = sample_value(sample, "field.runtime");

		if (!time)
			time = sample_value(sample, "field.delay");
		return time ? time->number : 0;
	}
	if (counts_hits(sample))
		return 1;
	return event->attr.freq ? sample->base_period : event->attr.sample_period;
}

static uint64_t times_counted(const struct resolved *sample)
{
	uint64_t single = sample->event ? single_period(sample) : 0;

	if (!single)
		return 1;
	return max_u64(sample->period / single + (sample->period % single > single / 2), 1);
}

/* Gives VALUE_FAULT_COUNT for a value that has no fault. `whole` is whether `exact` holds it. */
static enum value_fault read_amount(const struct value *value, struct value_sum *amount,
				    bool *whole)
{
	if (!value)
		return FAULT_ABSENT;
	if (value->type == VALUE_NULL)
		return FAULT_UNREAD;
	if (value->type == VALUE_TEXT || value->type == VALUE_BYTES)
		return FAULT_NOT_NUMBER;
	if (value->type == VALUE_SIGNED && (int64_t)value->number < 0)
		return FAULT_NEGATIVE;
	*amount = (struct value_sum){ value->number, (double)value->number };
	*whole = true;
	if (value->type != VALUE_REAL)
		return VALUE_FAULT_COUNT;
	memcpy(&amount->rounded, &value->number, sizeof(amount->rounded));
	if (amount->rounded < 0)
		return FAULT_NEGATIVE;
	if (!(amount->rounded <= LARGEST_REAL))
		return FAULT_NOT_NUMBER;
	amount->exact = amount->rounded < 0x1p64 ? (uint64_t)amount->rounded : 0;
	*whole = (double)amount->exact == amount->rounded;
	return VALUE_FAULT_COUNT;
}

void value_sums_add(struct value_sums *sums, const char *key, const struct resolved *sample,
		    uint32_t stack)
{
	struct value_sum amount;
	bool whole;
	enum value_fault fault = read_amount(sample_value(sample, key), &amount, &whole);

	if (fault != VALUE_FAULT_COUNT) {
		sums->faults[fault]++;
		return;
	}

	struct value_sum *sum = BY_ID(&sums->stacks, stack);
	uint64_t times = times_counted(sample);

	sums->summed++;
	sums->repeated += times > 1;
	sums->inexact |= !whole || amount.exact > (UINT64_MAX - sums->whole.exact) / times;
	sums->whole.exact += amount.exact * times;
	sums->whole.rounded += amount.rounded * (double)times;
	sum->exact += amount.exact * times;
	sum->rounded += amount.rounded * (double)times;
}

double value_sums_unit(const struct value_sums *sums)
{
	double unit = 1;

	if (!sums->inexact)
		return unit;
	while (sums->whole.rounded / unit >= WHOLE_IN_UNITS)
		unit *= 10;
	while (sums->whole.rounded / unit < WHOLE_IN_UNITS / 10 && unit > LEAST_UNIT)
		unit /= 10;
	return unit;
}

uint64_t value_sums_weight(const struct value_sums *sums, uint32_t stack, double unit)
{
	if (stack >= sums->stacks.count)
		return 0;

	const struct value_sum *sum = &sums->stacks.items[stack];

	return sums->inexact ? (uint64_t)(sum->rounded / unit + 0.5) : sum->exact;
}

void value_sums_free(struct value_sums *sums)
{
	free(sums->stacks.items);
}

int fail_without_numbers(const char *key, const uint64_t faults[VALUE_FAULT_COUNT],
			 const struct value_keys *known, struct error *err)
{
	for (enum value_fault fault = FAULT_ABSENT + 1; fault < VALUE_FAULT_COUNT; fault++) {
		if (faults[fault])
			return fail(err,
				    "--weight: '%s' gives nothing to sum: %" PRIu64
				    " samples have %s\n"
				    "'perflet report --sort %s' counts the samples of each value",
				    key, faults[fault], value_fault_words(fault), key);
	}
	fail(err, "--weight: no sample has a value for '%s'", key);
	value_keys_advise(known, key, err);
	return -1;
}

struct amount_text format_weight(uint64_t weight, double unit)
{
	struct amount_text amount;

	if (unit == 1)
		text_format(amount.text, sizeof(amount.text), "%" PRIu64, weight);
	else
		text_format(amount.text, sizeof(amount.text), "%.9g", (double)weight * unit);
	return amount;
}

#include "host/output/sched/delay_spread.h"

#include "base/sort.h"

#define BIN_VALUES 512 /* a bin keeps the highest nine bits of a duration */

/* Gives the middle of the duration's bin. */
static uint64_t bin_of(uint64_t duration)
{
	unsigned shift = 0;

	while (duration >> shift >= BIN_VALUES)
		shift++;
	return (duration >> shift << shift) + bit(shift) / 2;
}

void delay_spreads_add(struct delay_spreads *spreads, const struct resolved *delay)
{
	union map_value *place = map_slot(&spreads->places, delay->thread->id, 0);
	size_t bar = 0;

	if (!place->number) {
		*VECTOR_ADD(&spreads->threads) =
			(struct thread_spread){ delay->thread, .priority = delay->delay->priority };
		place->number = spreads->threads.count;
	}

	struct thread_spread *spread = &spreads->threads.items[place->number - 1];

	while (bar + 1 < SPREAD_BARS && delay->duration >= spread_bar_start(bar + 1))
		bar++;
	spread->priority = delay->delay->priority;
	spread->count++;
	spread->sum += delay->duration;
	spread->worst = max_u64(spread->worst, delay->duration);
	spread->bars[bar]++;
	map_slot(&spread->bins, bin_of(delay->duration), 0)->number++;
}

/* The least duration that so many hundredths of the delays do not exceed. */
static uint64_t percentile(const struct thread_spread *spread, unsigned hundredths)
{
	uint64_t rank = (spread->count * hundredths + 99) / 100, seen = 0;
	const struct map_entry *bin = spread->bins.entries;

	if (rank == spread->count)
		return spread->worst;
	while ((seen += bin->value.number) < rank)
		bin++;
	return min_u64(bin->key[0], spread->worst);
}

static int worst_first(const void *left, const void *right)
{
	const struct thread_spread *a = left, *b = right;

	return a->worst != b->worst ? compare_u64(b->worst, a->worst)
				    : compare_u64(a->thread->id, b->thread->id);
}

void delay_spreads_finish(struct delay_spreads *spreads)
{
	for (size_t i = 0; i < spreads->threads.count; i++) {
		struct thread_spread *spread = &spreads->threads.items[i];

		/* The table is one no more after this. Its empty entries count nothing. */
		qsort(spread->bins.entries, spread->bins.capacity, sizeof(struct map_entry),
		      compare_leading_u64);
		spread->median = percentile(spread, 50);
		spread->p99 = percentile(spread, 99);
	}
	if (spreads->threads.count)
		qsort(spreads->threads.items, spreads->threads.count, sizeof(struct thread_spread),
		      worst_first);
}

void delay_spreads_free(struct delay_spreads *spreads)
{
	for (size_t i = 0; i < spreads->threads.count; i++)
		map_free(&spreads->threads.items[i].bins);
	free(spreads->threads.items);
	map_free(&spreads->places);
}

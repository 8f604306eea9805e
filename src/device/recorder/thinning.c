#include "device/recorder/thinning.h"

#define MOST_BALANCE 64

static uint32_t next_random(struct thinning *thinning)
{
	return thinning->random = thinning->random * 1664525 + 1013904223;
}

void thinning_start(struct thinning *thinning)
{
	for (size_t i = 0; i < COUNT_OF(thinning->lanes); i++)
		thinning->lanes[i].pick = next_random(thinning);
}

/*
 * The kernel does not say whose samples a full ring lost. They are taken to have been like those
 * that came before them on the same CPU, over as long a time.
 */
static void share_out_missed(struct thinning *thinning, const struct lane_history *history)
{
	uint32_t left = history->count < THINNING_HISTORY ? history->count : THINNING_HISTORY;

	for (uint32_t at = history->count; left && thinning->missed; left--) {
		uint32_t share = (thinning->missed - 1) / left + 1;
		struct lane *lane = &thinning->lanes[history->lanes[--at % THINNING_HISTORY]];

		lane->owed += (uint64_t)share * lane->period;
		thinning->missed -= share;
	}
}

static struct lane *enter_lane(struct thinning *thinning, uint32_t event,
			       const struct sample *sample)
{
	struct lane_history *history = &thinning->histories[sample->cpu % THINNING_HISTORIES];
	/* Thread ids are below 2^22. The stack's size tells a function's callers apart. */
	uint32_t owner = sample->tid + event * ((1 << 22) + 23);
	uint32_t place = (uint32_t)sample->ip / 64 + (uint32_t)sample->stack.size / 16;
	uint32_t index = owner % THINNING_THREADS * THINNING_PLACES + place % THINNING_PLACES;
	struct lane *lane = &thinning->lanes[index];

	if (thinning->missed)
		share_out_missed(thinning, history);
	history->lanes[history->count++ % THINNING_HISTORY] = (uint16_t)index;
	if (lane->owner != owner) {
		lane->owner = owner;
		lane->owed = 0;
	}
	lane->period = (uint32_t)sample->period;
	return lane;
}

/* A sample that lies across the end of a run can be picked for both runs. */
static uint32_t count_picks(struct thinning *thinning, struct lane *lane, uint32_t stride)
{
	uint32_t step = UINT32_MAX / stride;
	uint32_t before = lane->position;
	uint32_t picks = lane->pick >= before && lane->pick - before < step;

	lane->position += step;
	if (lane->position < before) {
		lane->pick = next_random(thinning);
		picks += lane->pick < lane->position;
	}
	return picks;
}

/* The number of samples that this one stands for, or 0 to leave it out. */
static uint32_t choose(struct thinning *thinning, struct feed *feed, unsigned causes)
{
	uint32_t stride = thinning->asked_stride;
	bool is_loss = false;

	if (feed->stride && !feed_admits_samples(feed)) {
		thinning->current->owed += thinning->current->period;
		feed_count_loss(feed, LOSS_OUTPUT_SLOW, 1);
		return 0;
	}
	if ((causes & THIN_FOR_CPU) && thinning->cpu_stride > stride)
		stride = thinning->cpu_stride;
	/* Where traced events fill the queue, giving up the profile would not empty it. */
	if ((causes & THIN_FOR_BACKLOG) && thinning->balance <= 0 && feed->stride > stride) {
		stride = feed->stride;
		is_loss = true;
	}
	if (stride <= 1)
		return 1;

	uint32_t picks = count_picks(thinning, thinning->current, stride);

	feed->shed += is_loss && !picks;
	return picks * stride;
}

bool thinning_keeps(struct thinning *thinning, struct feed *feed, const struct event_spec *spec,
		    struct sample *sample)
{
	struct lane *lane = thinning->current = enter_lane(thinning, spec->index, sample);

	if (spec->thinning & THIN_FOR_BACKLOG)
		thinning->balance -= thinning->balance > -MOST_BALANCE;
	else
		thinning->balance += thinning->balance < MOST_BALANCE;
	if (!spec->thinning)
		return true;
	thinning->offered++;
	if (!(thinning->asked_stride | thinning->cpu_stride | feed->stride) && !lane->owed)
		return true;

	uint32_t weight = choose(thinning, feed, spec->thinning);

	if (!weight)
		return false;

	/* Half at a time, so that no single stack gets all of a long gap. */
	uint64_t paid = lane->owed > sample->period ? lane->owed / 2 : lane->owed;

	lane->owed -= paid;
	sample->period = sample->period * weight + paid;
	return true;
}

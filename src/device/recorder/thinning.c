#include "device/recorder/thinning.h"

#define PLACES 16 /* lanes for each thread */
#define MOST_BALANCE 64

/* The stack's size tells a function's callers apart. Thread ids are below 2^22. */
static uint32_t key_of(uint32_t event, const struct sample *sample)
{
	uint32_t place = (uint32_t)sample->ip / 64 + (uint32_t)sample->stack.size / 16;

	return (sample->tid + event * ((1 << 22) + 13)) * PLACES + place % PLACES;
}

static void pick_anew(struct thinning *thinning, struct lane *lane)
{
	lane->pick = thinning->random = thinning->random * 1664525 + 1013904223;
}

/* What another thread owed is forgotten. Its run goes on, which is fair to both. */
static struct lane *lane_of(struct thinning *thinning, uint32_t key)
{
	struct lane *lane = &thinning->lanes[key % THINNING_LANES];

	if (!lane->pick)
		pick_anew(thinning, lane);
	if (lane->key != key)
		lane->owed = 0;
	lane->key = key;
	return lane;
}

void thinning_take_back(struct thinning *thinning, const struct sample *sample)
{
	thinning->engaged = true;
	lane_of(thinning, thinning->key)->owed += sample->period;
}

/*
 * The kernel does not say whose samples a full ring lost. They are taken to have been like those
 * that came before them on the same CPU, over as long a time.
 */
static void share_out_missed(struct thinning *thinning, uint32_t cpu)
{
	const struct recent_sample *recent = thinning->recent[cpu % THINNING_HISTORIES];
	/* The newest sample came after the gap. */
	uint32_t count = thinning->recent_counts[cpu % THINNING_HISTORIES] - 1;

	for (uint32_t left = min_size(count, THINNING_HISTORY - 1); left && thinning->missed;
	     left--) {
		const struct recent_sample *like = &recent[--count % THINNING_HISTORY];
		uint32_t share = (thinning->missed - 1) / left + 1;

		lane_of(thinning, like->key)->owed += (uint64_t)share * like->period;
		thinning->missed -= share;
	}
}

/* A sample that lies across the end of a run can be picked for both runs. */
static uint32_t count_picks(struct thinning *thinning, struct lane *lane, uint32_t stride)
{
	uint32_t step = UINT32_MAX / stride;
	uint32_t before = lane->position;
	uint32_t picks = lane->pick >= before && lane->pick - before < step;

	lane->position += step;
	if (lane->position < before) {
		pick_anew(thinning, lane);
		picks += lane->pick < lane->position;
	}
	return picks;
}

/* Where traced events fill the queue, giving up the profile would not empty it. */
static bool can_relieve_backlog(struct thinning *thinning, unsigned causes)
{
	if (!(causes & THIN_FOR_BACKLOG)) {
		thinning->balance += thinning->balance < MOST_BALANCE;
		return false;
	}
	thinning->balance -= thinning->balance > -MOST_BALANCE;
	return thinning->balance <= 0;
}

/* Not inlined, so that the usual path saves no registers for it. */
__attribute__((noinline)) static bool choose(struct thinning *thinning, struct feed *feed,
					     unsigned causes, struct sample *sample)
{
	uint32_t stride = thinning->asked_stride;

	share_out_missed(thinning, sample->cpu);
	if ((causes & THIN_FOR_CPU) && thinning->cpu_stride > stride)
		stride = thinning->cpu_stride;

	bool is_loss = can_relieve_backlog(thinning, causes) && feed->stride > stride;

	if (!causes)
		return true;
	if (is_loss)
		stride = feed->stride;

	struct lane *lane = lane_of(thinning, thinning->key);
	uint32_t weight = stride > 1 ? count_picks(thinning, lane, stride) * stride : 1;

	if (!weight) {
		feed->shed += is_loss;
		return false;
	}

	/* A large debt is paid by halves, so that no single stack gets all of a long gap. */
	uint64_t paid = lane->owed > sample->period ? lane->owed / 2 : lane->owed;

	lane->owed -= paid;
	sample->period = sample->period * weight + paid;
	return true;
}

bool thinning_keeps(struct thinning *thinning, struct feed *feed, const struct event_spec *spec,
		    struct sample *sample)
{
	struct recent_sample *recent = thinning->recent[sample->cpu % THINNING_HISTORIES];
	uint32_t *count = &thinning->recent_counts[sample->cpu % THINNING_HISTORIES];

	thinning->key = key_of(spec->index, sample);
	recent[(*count)++ % THINNING_HISTORY] =
		(struct recent_sample){ thinning->key, (uint32_t)sample->period };
	thinning->offered += spec->thinning != 0;
	return !(thinning->engaged || feed->stride) ||
	       choose(thinning, feed, spec->thinning, sample);
}

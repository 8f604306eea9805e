#include "device/recorder/thinning.h"

#define PLACES 16 /* lanes for each thread */
#define MOST_BALANCE 64

/* The stack's size tells a function's callers apart. Thread ids are below 2^22. */
static uint32_t key_of(uint32_t event, const struct sample *sample)
{
	uint32_t place = (uint32_t)sample->ip / 64 + (uint32_t)sample->stack.size / 16;

	return (sample->tid + event * ((1 << 22) + 13)) * PLACES + place % PLACES;
}

/* What another thread owed is forgotten. Its run goes on, which is fair to both. */
static struct lane *lane_of(struct thinning *thinning, uint32_t key)
{
	struct lane *lane = &thinning->lanes[key % THINNING_LANES];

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

static void end_run(struct lane *lane)
{
	lane->position = 0;
	lane->has_picked = false;
}

/* Without a stride, a run is finished only by its own thread, and only soon. */
static void give_up_stale_run(struct thinning *thinning, uint32_t stride)
{
	struct lane *lane = &thinning->lanes[thinning->key % THINNING_LANES];

	if (stride > 1)
		thinning->calm = 0;
	else if (thinning->calm == THINNING_CALM || lane->key != thinning->key)
		end_run(lane);
	thinning->calm += stride <= 1 && thinning->calm < THINNING_CALM;
}

/* Moves the run on by a sample. Returns how many samples that one stands for, or 0. */
static uint32_t weigh(struct thinning *thinning, struct lane *lane, uint32_t stride, bool is_loss)
{
	uint32_t weight = 0;

	if (!lane->has_picked) {
		lane->length = max_size(stride, lane->position + 1);
		lane->is_loss = is_loss;
		/* All that are left of the run have the same chance. */
		thinning->random = thinning->random * 1664525 + 1013904223;
		lane->has_picked =
			!((uint64_t)thinning->random * (lane->length - lane->position) >> 32);
		weight = lane->has_picked ? lane->length : 0;
	}
	if (++lane->position == lane->length)
		end_run(lane);
	return weight;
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
	thinning->engaged = true;
	give_up_stale_run(thinning, stride);

	struct lane *lane = lane_of(thinning, thinning->key);
	uint32_t weight = weigh(thinning, lane, stride, is_loss);

	if (!weight) {
		feed->shed += lane->is_loss;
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

#include "host/output/sched/worst_delays.h"

#include "base/sort.h"

#define REALTIME_WEIGHT 10 /* such a thread has a deadline, which others may not */
#define TRIFLE 50	   /* what scores this many times less than the worst is not told */
#define SPARE_PLACES 8	   /* for those that a lock's story will take the place of */

static void release(struct kept_delay *kept)
{
	free((void *)kept->explanation.causes);
	free((void *)kept->explanation.holders);
	free((void *)kept->item.text);
	free(kept);
}

static void *copy_array(const void *items, size_t count, size_t size)
{
	return count ? heap_copy(items, count * size) : NULL;
}

static struct kept_delay *copy(const struct resolved *item, const struct explanation *explanation)
{
	struct kept_delay *kept = HEAP_NEW(struct kept_delay);
	struct cause *causes =
		copy_array(explanation->causes, explanation->cause_count, sizeof(*causes));

	kept->item = *item;
	kept->item.text = heap_text(item->text);
	kept->item.delay = &kept->delay;
	kept->delay = *item->delay;
	kept->comm = item->thread->comm;
	kept->explanation = *explanation;
	kept->explanation.causes = causes;
	kept->explanation.holders =
		copy_array(explanation->holders, explanation->holder_count, sizeof(struct holder));
	if (explanation->inverter)
		kept->explanation.inverter = causes + (explanation->inverter - explanation->causes);
	return kept;
}

static bool has_holder(const struct explanation *explanation, uint32_t tid)
{
	for (size_t i = 0; i < explanation->holder_count; i++) {
		if (explanation->holders[i].thread->tid == tid)
			return true;
	}
	return false;
}

/* Any other wait for a lock says no more than the delays of its holder do. */
static bool waits_for_lesser_thread(const struct resolved *lock,
				    const struct explanation *explanation)
{
	return explanation->inverter || (explanation->holder_count &&
					 explanation->holders[0].priority > lock->delay->priority);
}

/* The story of a lock tells of its holders' delays. */
static void drop_contained(struct worst_delays *worst, const struct kept_delay *lock)
{
	size_t left = 0;

	for (size_t i = 0; i < worst->kept.count; i++) {
		struct kept_delay *kept = worst->kept.items[i];

		if (kept->item.type == RESOLVED_DELAY && kept->item.time > kept_delay_start(lock) &&
		    kept->item.time <= lock->item.time &&
		    kept->item.duration <= 2 * lock->delay.holder_kept &&
		    has_holder(&lock->explanation, kept->item.thread->tid))
			release(kept);
		else
			worst->kept.items[left++] = kept;
	}
	worst->kept.count = left;
}

struct kept_delay *worst_delays_offer(struct worst_delays *worst, const struct resolved *item)
{
	const struct delay *delay = item->delay;
	bool is_lock = item->type == RESOLVED_LOCK;
	uint64_t time = is_lock ? delay->holder_kept : item->duration;
	uint64_t score = time * (priority_is_realtime(delay->priority) ? REALTIME_WEIGHT : 1);
	size_t at = worst->kept.count, places = worst->limit + SPARE_PLACES;

	/* A thread that idles on a condition variable is not held up by its waker's small delays.
	 */
	if (time < item->duration / 2 ||
	    (!delay->trigger_tid && at == places && score <= worst->kept.items[at - 1]->score))
		return NULL;

	const struct explanation *explanation = delay->explain(delay);

	if (is_lock && !waits_for_lesser_thread(item, explanation))
		return NULL;

	struct kept_delay *kept = copy(item, explanation);

	kept->is_trigger = is_lock ? has_holder(explanation, delay->trigger_tid)
				   : delay->trigger_tid == item->thread->tid;
	kept->score = score;
	if (is_lock)
		drop_contained(worst, kept);
	for (at = worst->kept.count;
	     at && !worst->kept.items[at - 1]->is_trigger &&
	     (kept->is_trigger || worst->kept.items[at - 1]->score < score);)
		at--;
	VECTOR_RESERVE(&worst->kept, worst->kept.count + 1);
	array_insert(worst->kept.items, worst->kept.count++, sizeof(struct kept_delay *), at,
		     &kept);
	if (worst->kept.count > places)
		release(worst->kept.items[--worst->kept.count]);
	return at < places ? kept : NULL;
}

static int trigger_then_earliest(const void *left, const void *right)
{
	const struct kept_delay *a = *(struct kept_delay *const *)left;
	const struct kept_delay *b = *(struct kept_delay *const *)right;

	if (a->is_trigger != b->is_trigger)
		return a->is_trigger ? -1 : 1;
	return compare_u64(kept_delay_start(a), kept_delay_start(b));
}

void worst_delays_choose(struct worst_delays *worst)
{
	while (worst->kept.count > worst->limit ||
	       (worst->kept.count > 1 && worst->kept.items[worst->kept.count - 1]->score <
						 worst->kept.items[0]->score / TRIFLE))
		release(worst->kept.items[--worst->kept.count]);
	if (worst->kept.count)
		qsort(worst->kept.items, worst->kept.count, sizeof(struct kept_delay *),
		      trigger_then_earliest);
}

void worst_delays_free(struct worst_delays *worst)
{
	while (worst->kept.count)
		release(worst->kept.items[--worst->kept.count]);
	free(worst->kept.items);
}

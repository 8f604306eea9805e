#include "host/output/perfetto/delays.h"

#include "host/output/common/delay_words.h"
#include "host/output/common/details.h"

/* The arrow leads from the wake-up to when the thread got its CPU. */
static void put_arrow(struct tracks *tracks, const struct resolved *delay)
{
	uint64_t woken = details_start_time(delay) + delay->delay->timer_late;
	uint64_t from = tracks_of_thread(tracks, delay->waker, TRACK_OF_WAKEUPS, woken);
	uint64_t to = tracks_of_thread(tracks, delay->thread, TRACK_OF_WAKEUPS, woken);

	tracks_put_arrow(tracks, (struct arrow_end){ from, woken, "wakes a thread" },
			 (struct arrow_end){ to, delay->time, "runs after a wake-up" });
}

void delays_add(struct tracks *tracks, const struct resolved *delay)
{
	if (delay->waker && !delay->unfinished)
		put_arrow(tracks, delay);
	if (delay->duration >= LONG_DELAY)
		tracks_put_item(tracks, delay, TRACK_OF_DELAYS);
}

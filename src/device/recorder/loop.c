/* The drain thread's loop: when to wake, flush, start a segment and stop. */
#include "base/clock.h"
#include "device/kernel/signals.h"
#include "device/recorder/drain.h"
#include "device/recorder/recorder.h"
#include "device/recorder/synthesis.h"

/* A record waits in a ring for at most a tick, and then in the batch: under a second together. */
#define DEFAULT_TICK (250 * MILLISECOND)
#define FLUSH_DELAY (500 * MILLISECOND)
#define LIVE_FLUSH_DELAY (150 * MILLISECOND)
#define ROUND_PERIOD (20 * MILLISECOND)
#define SEGMENT_PERIOD (4 * SECOND)
#define SLOW_LINK (16 * KIB) /* a second */
#define NEVER UINT64_MAX

static bool is_live(const struct recorder *recorder)
{
	return recorder->writer.destination->live;
}

/* On a slow link, the framing of many small chunks would leave no room for samples. */
static uint64_t flush_delay(const struct recorder *recorder)
{
	uint64_t rate = recorder->options->max_rate;

	return is_live(recorder) && (!rate || rate > SLOW_LINK) ? LIVE_FLUSH_DELAY : FLUSH_DELAY;
}

static uint64_t tick_period(const struct recorder *recorder)
{
	return recorder->options->tick ? recorder->options->tick : DEFAULT_TICK;
}

/* Returns the signals that came. */
static unsigned wait_for_work(struct recorder *recorder, uint64_t now)
{
	const struct schedule *schedule = &recorder->schedule;
	uint64_t until = min_u64(schedule->end, min_u64(schedule->tick, schedule->flush));
	unsigned requests = 0;

	if (schedule->rounds_owed && is_live(recorder))
		until = min_u64(until, schedule->round);
	poll(recorder->descriptors, recorder->descriptor_count,
	     until > now ? (int)((until - now + MILLISECOND - 1) / MILLISECOND) : 0);
	for (size_t i = recorder_ring_count(recorder); i < recorder->descriptor_count; i++) {
		if (recorder->descriptors[i].fd == recorder->signal_fd &&
		    recorder->descriptors[i].revents)
			requests = signals_take(recorder->signal_fd, recorder->workload);
	}
	return requests;
}

/* A reader releases a record once two rounds have followed it. */
static void end_round(struct recorder *recorder, uint64_t now)
{
	static const struct perf_event_header round = { RECORD_ROUND, 0, sizeof(round) };
	struct schedule *schedule = &recorder->schedule;
	struct feed *feed = &recorder->feed;
	bool active = feed->puts != schedule->puts || feed->has_losses;

	if (feed->puts != schedule->puts)
		schedule->rounds_owed = 2;
	if (schedule->rounds_owed && now >= schedule->round) {
		schedule->round = now + ROUND_PERIOD;
		if (feed_put_record(feed, &round)) {
			schedule->rounds_owed--;
			active = true;
		}
	}
	schedule->puts = feed->puts;
	if (active && schedule->flush == NEVER)
		schedule->flush = now + flush_delay(recorder);
}

static void flush_when_due(struct recorder *recorder, uint64_t now)
{
	struct schedule *schedule = &recorder->schedule;

	if (now < schedule->flush)
		return;
	schedule->flush = feed_flush(&recorder->feed) ? NEVER : now + ROUND_PERIOD;
	if (now >= schedule->segment && feed_start_segment(&recorder->feed, false)) {
		schedule->segment = now + SEGMENT_PERIOD;
		synthesize_essentials(recorder, false);
		schedule->puts = recorder->feed.puts;
	}
}

/* Near the limit, small batches tell how much room is really left, so that none is dropped. */
static void watch_size_limit(struct recorder *recorder)
{
	const struct writer *writer = &recorder->writer;
	uint64_t slack = min_u64(writer->size_limit / 8, 16 * KIB);
	size_t waiting = staging_used(&writer->staging);
	size_t room = writer->room;

	if (room <= slack)
		recorder->end_reason = END_SIZE_LIMIT;
	else if (!waiting && encoder_batch_size(recorder->encoder) >= room / 2)
		feed_flush(&recorder->feed);
}

/* Tasks may have changed on a CPU between its return and now. */
static void follow_cpus(struct recorder *recorder)
{
	if (!counters_follow_cpus(recorder))
		return;
	synthesize_tasks(recorder);
	counters_enable(recorder, false);
}

static void tick(struct recorder *recorder, uint64_t now)
{
	recorder->schedule.tick = now + tick_period(recorder);
	if (recorder->target.kind == TARGET_SYSTEM)
		follow_cpus(recorder);
	else if (recorder->target.kind != TARGET_COMMAND && !target_is_alive(&recorder->target))
		recorder->end_reason = END_TARGET_EXITED;
	if (recorder->tasks_stale && !staging_used(&recorder->writer.staging)) {
		recorder->tasks_stale = false;
		synthesize_tasks(recorder);
	}
	if (recorder->writer.has_work)
		writer_wake(&recorder->writer);
}

static void check_for_end(struct recorder *recorder, uint64_t now, unsigned requests)
{
	if (recorder->writer.size_limit)
		watch_size_limit(recorder);
	if (recorder->writer.stopped)
		recorder->end_reason = writer_stop_reason(&recorder->writer);
	if (now >= recorder->schedule.end)
		recorder->end_reason = END_DURATION;
	if ((requests & SIGNAL_CHILD) && recorder->workload->pid &&
	    workload_wait(recorder->workload, false))
		recorder->end_reason = END_TARGET_EXITED;
	if (requests & SIGNAL_STOP)
		recorder->end_reason = END_SIGNAL;
}

void recorder_run(struct recorder *recorder)
{
	uint64_t duration = recorder->options->duration;
	uint64_t now = clock_now();

	recorder->schedule = (struct schedule){
		.end = duration && duration < NEVER - now ? now + duration : NEVER,
		.tick = now + tick_period(recorder),
		.flush = now + LIVE_FLUSH_DELAY,
		.segment = now + SEGMENT_PERIOD,
		.puts = recorder->feed.puts,
	};
	while (!recorder->end_reason) {
		unsigned requests = wait_for_work(recorder, now);

		drain_rings(recorder);
		now = clock_now();
		if (now >= recorder->schedule.tick)
			tick(recorder, now);
		check_for_end(recorder, now, requests);
		FOR_EACH_FEATURE(active, recorder, after_drain)
			active->feature->after_drain(recorder, active->state, now, requests);
		end_round(recorder, now);
		flush_when_due(recorder, now);
	}
}

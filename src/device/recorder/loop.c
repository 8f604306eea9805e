/* The drain thread's time: when it wakes, flushes, starts a segment, waits and stops. */
#include "device/kernel/signals.h"
#include "device/recorder/private.h"

/* A record waits in a ring for at most a tick, and then in the batch: under a second together. */
#define DEFAULT_TICK (250 * MILLISECOND)
#define FLUSH_DELAY (500 * MILLISECOND)
#define LIVE_FLUSH_DELAY (150 * MILLISECOND)
#define ROUND_PERIOD (20 * MILLISECOND)
#define DEFAULT_SEGMENT_PERIOD (4 * SECOND)
#define PAUSE_MS 1

/* After the end, a stop signal that comes this many seconds later kills without waiting. */
#define SIGNAL_PATIENCE 2

/* Describing the tasks again after a loss takes at most one part in this many of the time. */
#define REDESCRIBE_SHARE 10

void drain_flush_by(struct drain *drain, uint64_t time)
{
	drain->schedule.flush = min_u64(drain->schedule.flush, time);
}

void drain_wake_by(struct drain *drain, uint64_t time)
{
	drain->schedule.wake = min_u64(drain->schedule.wake, time);
}

void drain_watch(struct drain *drain, int fd)
{
	if (drain->descriptor_count < drain->descriptor_capacity)
		drain->descriptors[drain->descriptor_count++] =
			(struct pollfd){ .fd = fd, .events = POLLIN };
}

void drain_hold_rounds(struct drain *drain, bool held)
{
	drain->schedule.rounds_held = held;
}

/* The events stop here and now, even if this thread is in the middle of waiting for the writer. */
void drain_stop(struct drain *drain, const char *reason)
{
	if (drain->phase == PHASE_ENDED)
		return;
	sampling_disable(drain);
	drain->phase = PHASE_ENDED;
	drain->end_reason = reason;
	drain->end_time = drain_now(drain);
	if (drain->destination->live)
		signals_end_waiting(SIGNAL_PATIENCE);
}

bool drain_has_stopped(const struct drain *drain)
{
	return drain->phase == PHASE_ENDED;
}

/*
 * Every wait of the drain thread is this one, for the first `count` descriptors. So whatever it
 * waits for, a signal reaches the workload, and a signal or --duration ends the recording.
 */
static void wait_for(struct drain *drain, size_t count, int milliseconds)
{
	struct drain_schedule *schedule = &drain->schedule;

	if (poll(drain->descriptors, count, milliseconds) && drain->descriptors[0].revents)
		schedule->requests |= signals_take(drain->descriptors[0].fd, drain->workload);
	if (schedule->requests & SIGNAL_STOP)
		drain_stop(drain, END_SIGNAL);
	if (clock_now() >= schedule->end)
		drain_stop(drain, END_DURATION);
}

void drain_pause(struct drain *drain)
{
	feed_flush(&drain->feed);
	wait_for(drain, 1, PAUSE_MS);
}

void drain_wait_for_writer(struct drain *drain, uint64_t longest)
{
	uint64_t began = clock_now();

	while ((!feed_flush(&drain->feed) || feed_queued(&drain->feed)) &&
	       clock_now() - began < longest)
		drain_pause(drain);
}

/* When -D next begins or pauses the sampling. */
static uint64_t next_edge(const struct drain *drain)
{
	const struct record_options *options = drain->plan->options;
	size_t passed = drain->schedule.edges_passed;

	return passed < options->edge_count ? drain->schedule.start + options->edges[passed]
					    : NEVER;
}

static void wait_for_work(struct drain *drain, uint64_t now)
{
	const struct drain_schedule *schedule = &drain->schedule;
	uint64_t until = min_u64(schedule->end, min_u64(schedule->tick, schedule->flush));

	until = min_u64(until, min_u64(schedule->wake, next_edge(drain)));
	if (schedule->rounds_owed && drain->destination->live)
		until = min_u64(until, schedule->round);
	if (schedule->requests)
		until = now;
	wait_for(drain, drain->descriptor_count,
		 until > now ? (int)((until - now + MILLISECOND - 1) / MILLISECOND) : 0);
}

/* A reader releases a record once two rounds have followed it. */
static void end_round(struct drain *drain, uint64_t now)
{
	static const struct perf_event_header round = { RECORD_ROUND, 0, sizeof(round) };
	struct drain_schedule *schedule = &drain->schedule;
	struct feed *feed = &drain->feed;
	bool active = feed->puts != schedule->puts || feed->has_losses;

	if (feed->puts != schedule->puts)
		schedule->rounds_owed = 2;
	if (schedule->rounds_owed && now >= schedule->round) {
		schedule->round = now + ROUND_PERIOD;
		if (!schedule->rounds_held && feed_put_record(feed, &round)) {
			schedule->rounds_owed--;
			active = true;
		}
	}
	schedule->puts = feed->puts;
	/* On a slow link, the framing of many small chunks would leave no room for samples. */
	if (active && schedule->flush == NEVER)
		schedule->flush = now + (drain->destination->live && !drain->plan->slow_link
						 ? LIVE_FLUSH_DELAY
						 : FLUSH_DELAY);
}

static uint64_t segment_period(const struct drain *drain)
{
	return drain->plan->segment_period ? drain->plan->segment_period : DEFAULT_SEGMENT_PERIOD;
}

static void flush_when_due(struct drain *drain, uint64_t now)
{
	struct drain_schedule *schedule = &drain->schedule;

	if (now < schedule->flush)
		return;
	schedule->flush = feed_flush(&drain->feed) ? NEVER : now + ROUND_PERIOD;
	if (now < schedule->segment)
		return;
	if (!feed_start_segment(&drain->feed, false)) {
		schedule->flush = now + ROUND_PERIOD;
		return;
	}
	schedule->segment = now + segment_period(drain);
	describe_essentials(drain, false);
	schedule->puts = drain->feed.puts;
}

bool drain_checkpoint(struct drain *drain)
{
	if (!feed_start_segment(&drain->feed, true))
		return false;
	describe_recording(drain);
	drain->schedule.segment = drain->schedule.flush = 0;
	return true;
}

/* Near the limit, small batches tell how much room is really left, so that none is dropped. */
static void watch_size_limit(struct drain *drain)
{
	size_t queued = feed_queued(&drain->feed);
	size_t room = writer_gauges(drain->writer)->room;

	if (room <= min_u64(drain->size_limit / 8, 16 * KIB))
		drain_stop(drain, END_SIZE_LIMIT);
	else if (!queued && encoder_batch_size(drain->feed.encoder) >= room / 2)
		feed_flush(&drain->feed);
}

static void redescribe_stale_tasks(struct drain *drain, uint64_t now)
{
	if (!drain->tasks_stale || feed_queued(&drain->feed) || now < drain->schedule.redescribe)
		return;
	drain->tasks_stale = false;
	drain_describe_tasks(drain);
	drain->schedule.redescribe = now + (clock_now() - now) * REDESCRIBE_SHARE;
}

static uint64_t tick_period(const struct drain *drain)
{
	return drain->plan->tick ? drain->plan->tick : DEFAULT_TICK;
}

static void tick(struct drain *drain, uint64_t now)
{
	const struct target *target = &drain->plan->target;

	drain->schedule.tick = now + tick_period(drain);
	/* Tasks may have changed on a CPU between its return and now. */
	if (target->kind == TARGET_SYSTEM && drain->sampler &&
	    perf_sampler_follow_cpus(drain->sampler)) {
		drain_describe_tasks(drain);
		if (drain->phase == PHASE_SAMPLING)
			perf_sampler_enable(drain->sampler, false);
	}
	if (target_is_attached(target) && !target_is_alive(target))
		drain_stop(drain, END_TARGET_EXITED);
	redescribe_stale_tasks(drain, now);
	if (writer_gauges(drain->writer)->has_work || staging_used(drain->feed.queue))
		writer_wake(drain->writer);
}

static void act_on_signals(struct drain *drain)
{
	unsigned requests = drain->schedule.requests;

	drain->schedule.requests = 0;
	if ((requests & SIGNAL_CHILD) && drain->workload->pid &&
	    workload_wait(drain->workload, false))
		drain_stop(drain, END_TARGET_EXITED);
	if (requests & SIGNAL_SNAPSHOT)
		drain_trigger(drain, &(struct trigger_record){ .event = TRIGGER_SIGNAL });
}

void loop_end_after(struct drain *drain, uint64_t duration)
{
	uint64_t now = clock_now();

	drain->schedule.end = now + min_u64(duration, NEVER - now);
	shared_number_set(&drain->destination->deadline, drain->schedule.end);
}

void loop_begin_sampling(struct drain *drain)
{
	sampling_enable(drain, false);
	drain->phase = PHASE_SAMPLING;
	drain->sampled = true;
	FOR_EACH_FEATURE(use, &drain->features, begin)
		use->feature->begin(use->state, drain);
}

/* The rings have just been emptied, so what they held counts as before the edge. */
static void pass_edge(struct drain *drain)
{
	drain->paused = drain->schedule.edges_passed++ % 2;
	if (drain->phase != PHASE_DESCRIBING)
		return;
	describe_clock(drain, CLOCK_MISC_DELAY_OVER);
	/* The recording may have ended while that waited for a slow output. */
	if (drain->phase != PHASE_ENDED)
		loop_begin_sampling(drain);
}

void loop_run(struct drain *drain)
{
	struct drain_schedule *schedule = &drain->schedule;
	const struct record_options *options = drain->plan->options;
	uint64_t now = clock_now();

	/* --duration counts from the end of -D. A sum that overflows falls back on the duration. */
	if (options->duration && drain->phase != PHASE_ENDED)
		loop_end_after(drain,
			       max_u64(options->edges[0] + options->duration, options->duration));
	schedule->start = now;
	schedule->tick = now + tick_period(drain);
	schedule->flush = now + LIVE_FLUSH_DELAY;
	schedule->segment = now + segment_period(drain);
	schedule->puts = drain->feed.puts;
	cpu_bound_start(drain, now);
	while (drain->phase != PHASE_ENDED) {
		wait_for_work(drain, now);
		schedule->wake = NEVER;
		feed_look_at_backlog(&drain->feed);
		drain_take_records(drain);
		now = clock_now();
		if (now >= next_edge(drain) && drain->phase != PHASE_ENDED)
			pass_edge(drain);
		if (drain->phase != PHASE_ENDED)
			cpu_bound_watch(drain, now);
		if (now >= schedule->tick && drain->phase != PHASE_ENDED)
			tick(drain, now);
		if (writer_stop_reason(drain->writer))
			drain_stop(drain, writer_stop_reason(drain->writer));
		act_on_signals(drain);
		if (drain->ptrace.has_ended && drain->phase != PHASE_ENDED) {
			notify(drain->plan->notifier, END_TRACER_KILLED);
			drain_stop(drain, END_TRACER_KILLED);
		}
		if (drain->size_limit)
			watch_size_limit(drain);
		FOR_EACH_FEATURE(use, &drain->features, after_drain)
			use->feature->after_drain(use->state, drain, now);
		end_round(drain, now);
		flush_when_due(drain, now);
	}
}

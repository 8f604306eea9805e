#include "device/recorder/recorder.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "base/heap.h"
#include "base/units.h"
#include "device/features/comm/comm.h"
#include "device/features/probes/definition.h"
#include "device/features/sleepers/sleepers.h"
#include "device/kernel/priority.h"
#include "device/kernel/signals.h"
#include "device/recorder/configure.h"
#include "device/recorder/drain.h"
#include "device/recorder/synthesis.h"

static int choose_target(struct recorder *recorder, struct error *err)
{
	const struct record_options *options = recorder->options;
	struct target *target = &recorder->target;

	if (target_resolve(target, &options->target, err) < 0)
		return -1;
	if (target->kind == TARGET_COMMAND && options->comm)
		comm_choose_target(recorder);
	if (target->kind == TARGET_COMMAND && !recorder->workload->pid)
		return fail_usage(err,
				  "nothing to record\n"
				  "give a command after --, a process with -p PID, or -a for all");
	if (target->kind == TARGET_COMMAND)
		target_add_id(target, recorder->workload->pid);
	if (!target_add_descendants(target))
		notify(recorder->notifier,
		       "only %d of the target's running children are followed\nuse -a or -G for "
		       "all",
		       MAX_TARGETS);
	recorder->events.command = target->kind == TARGET_COMMAND || !target->id_count
					   ? recorder->workload->name
					   : NULL;
	recorder->events.pid = target->ids[0];
	recorder->cpu_count = cpu_set_count(&target->cpus);
	recorder->tracked_cpu_count = cpu_set_count(&target->present_cpus);
	return 0;
}

static size_t descriptor_capacity(const struct recorder *recorder)
{
	return recorder_ring_count(recorder) + 1 + MAX_WATCHED_DESCRIPTORS;
}

static int take_tables(struct recorder *recorder, struct error *err)
{
	size_t rings = recorder_ring_count(recorder) * sizeof(*recorder->rings);
	size_t descriptors = descriptor_capacity(recorder) * sizeof(*recorder->descriptors);
	size_t layouts = recorder->events.count * sizeof(*recorder->layouts);
	size_t total = arena_cost(rings) + arena_cost(descriptors) + arena_cost(layouts) +
		       2 * sizeof(struct record_buffer) + counters_plan(recorder);
	struct features *features = &recorder->features;
	struct arena *arena = &recorder->arena;

	for (size_t i = 0; i < features->count; i++)
		total += arena_cost(feature_memory(recorder, features->items[i].feature));
	if (plan_memory(recorder, total, err) < 0 ||
	    arena_map(arena, recorder->plan.arena, err) < 0)
		return -1;
	recorder->rings = arena_take(arena, rings);
	recorder->descriptors = arena_take(arena, descriptors);
	recorder->layouts = arena_take(arena, layouts);
	recorder->scratch = arena_take(arena, sizeof(struct record_buffer));
	recorder->buffer = arena_take(arena, sizeof(struct record_buffer));
	counters_create(recorder, arena);
	for (size_t i = 0; i < features->count; i++)
		features->items[i].state =
			arena_take(arena, feature_memory(recorder, features->items[i].feature));
	return 0;
}

static void close_rings(struct recorder *recorder)
{
	for (size_t i = 0; recorder->rings && i < recorder_ring_count(recorder); i++)
		ring_close(&recorder->rings[i]);
}

static uint64_t watermark(const struct recorder *recorder, uint64_t size, bool metadata)
{
	if (metadata)
		return recorder->prompt_metadata ? 1 : size / 4;
	return size / (recorder->events.has_probes ? 8 : 4);
}

/* A CPU that is offline gets its rings too, for when it comes. */
static int map_rings(struct recorder *recorder, struct error *err)
{
	struct ring *ring = recorder->rings;

	for (int pass = 0; pass < 3; pass++) {
		bool metadata = pass > 0;
		uint64_t size =
			metadata ? recorder->plan.metadata_ring : recorder->plan.sample_ring;

		for (uint16_t cpu = 0; cpu < MAX_CPUS; cpu++) {
			if (!cpu_set_has(&recorder->target.present_cpus, cpu) ||
			    cpu_set_has(&recorder->target.cpus, cpu) != (pass < 2))
				continue;
			*ring = (struct ring){ .size = size, .cpu = cpu, .metadata = metadata };
			if (ring_open(ring++, &recorder->opener, recorder->clock,
				      watermark(recorder, size, metadata), err) < 0)
				return -1;
		}
	}
	return 0;
}

static int open_rings(struct recorder *recorder, struct error *err)
{
	uint64_t planned = recorder->plan.sample_ring;

	while (map_rings(recorder, err) < 0) {
		close_rings(recorder);
		if ((err->number != EPERM && err->number != ENOMEM) ||
		    !plan_shrink_rings(&recorder->plan))
			return -1;
	}
	if (recorder->plan.sample_ring < planned)
		notify(recorder->notifier,
		       "too little memory may be locked: each CPU's ring is %s, not %s\n"
		       "raise kernel.perf_event_mlock_kb or ulimit -l if samples are lost",
		       format_size(recorder->plan.sample_ring).text, format_size(planned).text);
	for (size_t i = 0; i < recorder_ring_count(recorder); i++)
		recorder_watch(recorder, recorder->rings[i].fd);
	return 0;
}

static int create_output(struct recorder *recorder, struct error *err)
{
	const struct encoder_plan plan = {
		.memory = recorder->plan.encoder,
		.dump_size = plan_fit_dumps(recorder),
		.arch = recorder->arch,
	};

	recorder->encoder = encoder_create(&recorder->arena, &plan);
	if (!recorder->encoder || !writer_create(&recorder->writer, &recorder->arena,
						 encoder_batch_limit(recorder->encoder)))
		return fail_usage(err, "the memory plan does not fit\nraise --memory");
	arena_touch(&recorder->arena);
	return 0;
}

static int open_all(struct recorder *recorder, struct error *err)
{
	definitions_sweep_if_mounted();
	recorder->signal_fd = signals_catch(err);
	if (recorder->signal_fd < 0 || choose_target(recorder, err) < 0 ||
	    configure_events(recorder, err) < 0 || take_tables(recorder, err) < 0 ||
	    open_rings(recorder, err) < 0 || create_output(recorder, err) < 0 ||
	    counters_open_all(recorder, err) < 0)
		return -1;
	recorder_watch(recorder, recorder->signal_fd);
	for (size_t i = 0; i < recorder->events.count; i++)
		recorder->layouts[i] = sample_layout_of(&recorder->events.events[i].attr);
	FOR_EACH_FEATURE(active, recorder, start) {
		if (active->feature->start(recorder, active->state, err) < 0)
			return -1;
	}
	return 0;
}

struct recorder *recorder_open(struct record_options *options, struct workload *workload,
			       const struct notifier *notifier, struct error *err)
{
	struct recorder *recorder = HEAP_NEW(struct recorder);

	recorder->options = options;
	recorder->workload = workload;
	recorder->notifier = recorder->opener.notifier = notifier;
	recorder->arch = arch_of_kernel();
	if (open_all(recorder, err) == 0)
		return recorder;
	recorder_close(recorder);
	return NULL;
}

static void supplement(void *context, const struct writer_turn *turn)
{
	struct recorder *recorder = context;

	FOR_EACH_FEATURE(active, recorder, supplement)
		active->feature->supplement(recorder, active->state, turn);
}

static void describe(struct recorder *recorder)
{
	synthesize_essentials(recorder, true);
	synthesize_machine(recorder);
	FOR_EACH_FEATURE(active, recorder, describe)
		active->feature->describe(recorder, active->state);
}

int recorder_start(struct recorder *recorder, struct destination *destination, struct error *err)
{
	const struct record_options *options = recorder->options;
	struct writer *writer = &recorder->writer;
	int priority = (int)options->realtime_priority;

	writer->destination = destination;
	writer->supplement = supplement;
	writer->context = recorder;
	writer->size_limit = destination->size_limit;
	if (options->max_size && (!writer->size_limit || options->max_size < writer->size_limit))
		writer->size_limit = options->max_size;
	feed_start(&recorder->feed, recorder->encoder, writer);
	if (writer_start(writer, priority - 1, err) < 0 || priority_raise(priority, err) < 0)
		return -1;
	/* A probe in a loop fills a ring in less time than the fair scheduler takes to switch. */
	if (recorder->events.has_probes || recorder->prompt_metadata)
		priority_try_realtime();
	priority_volunteer_for_oom_killer();
	/* A change to a task that is being read from /proc is then not missed. */
	counters_enable(recorder, true);
	feed_start_segment(&recorder->feed, true);
	describe(recorder);
	synthesize_tasks(recorder);
	counters_enable(recorder, false);
	sleepers_describe(recorder);
	return 0;
}

int recorder_start_workload(struct recorder *recorder, struct error *err)
{
	struct workload *workload = recorder->workload;

	if (!workload->held)
		return 0;
	if (!recorder->prompt_metadata)
		return workload_start(workload, err);
	/* However late this thread wakes, features see the program's mappings before it runs. */
	workload_stop_at_exec(workload);
	if (workload_start(workload, err) < 0)
		return -1;
	drain_rings(recorder);
	workload_signal(workload, SIGCONT);
	return 0;
}

bool recorder_checkpoint(struct recorder *recorder)
{
	if (!feed_start_segment(&recorder->feed, true))
		return false;
	describe(recorder);
	return true;
}

int recorder_finish(struct recorder *recorder, struct error *err)
{
	counters_disable(recorder);

	const struct end_record end = { recorder_time(recorder), recorder->end_reason };

	drain_to_the_end(recorder);
	FOR_EACH_FEATURE(active, recorder, stop)
		active->feature->stop(recorder, active->state);
	feed_flush_waiting(&recorder->feed);
	writer_finish(&recorder->writer, &end);
	if (recorder->writer.stopped)
		recorder->end_reason = writer_stop_reason(&recorder->writer);
	if (!writer_failed(&recorder->writer))
		return 0;
	*err = recorder->writer.failure;
	return -1;
}

void recorder_close(struct recorder *recorder)
{
	if (!recorder)
		return;
	writer_finish(&recorder->writer, &(struct end_record){ .reason = "it could not start" });
	counters_release(recorder);
	FOR_EACH_FEATURE(active, recorder, release)
		active->feature->release(recorder, active->state);
	close_rings(recorder);
	event_list_release(&recorder->events);
	arena_unmap(&recorder->arena);
	free(recorder);
}

void recorder_watch(struct recorder *recorder, int fd)
{
	if (recorder->descriptor_count < descriptor_capacity(recorder))
		recorder->descriptors[recorder->descriptor_count++] =
			(struct pollfd){ .fd = fd, .events = POLLIN };
}

uint64_t recorder_time(const struct recorder *recorder)
{
	if (recorder->clock != KERNEL_CLOCK)
		return clock_read(recorder->clock);
	return recorder->clock_offset ? clock_read(CLOCK_MONOTONIC_RAW) + recorder->clock_offset
				      : recorder->feed.time;
}

void recorder_put(struct recorder *recorder, const struct perf_event_header *record)
{
	struct error ignored;

	if (record &&
	    (record->type >= RECORD_FIRST_SYNTHETIC || features_see_record(recorder, record)))
		sink_put(&recorder->feed.sink, record, &ignored);
}

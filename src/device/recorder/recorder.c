/* A recorder's life: planning, starting and ending. */
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/heap.h"
#include "base/units.h"
#include "device/kernel/namespaces.h"
#include "device/kernel/priority.h"
#include "device/kernel/procfs.h"
#include "device/kernel/signals.h"
#include "device/recorder/private.h"

#define MAX_WATCHED_DESCRIPTORS 4 /* by features */

struct recorder {
	struct drain drain;
	struct arena arena;
	struct encoder *encoder;
	int signal_fd;
	struct event_plan plan; /* last, since most of it is never touched */
};

static int choose_target(struct event_plan *plan, const struct recorder_setup *setup,
			 struct error *err)
{
	struct target *target = &plan->target;

	if (target_resolve(target, &plan->options->target, err) < 0)
		return -1;
	for (const struct feature_use *use = setup->features;
	     use < setup->features + setup->feature_count; use++) {
		if (use->feature->prepare && use->feature->prepare(use->settings, plan, err) < 0)
			return -1;
	}
	if (target->kind == TARGET_COMMAND && !plan->workload->pid)
		return fail_usage(err,
				  "nothing to record\n"
				  "give a command after --, a process with -p PID, or -a for all");
	if (target->kind == TARGET_COMMAND)
		target_add_id(target, plan->workload->pid);
	if (!target_add_descendants(target))
		notify(plan->notifier,
		       "only %d of the target's running children are followed\nuse -a or -G for "
		       "all",
		       MAX_TARGETS);
	plan->events.command =
		target->kind == TARGET_COMMAND || !target->id_count ? plan->workload->name : NULL;
	plan->events.pid = target->ids[0];
	plan->events.has_more_targets = target_is_several(target);
	return 0;
}

static int see_counter(struct sampler_client *client, const struct counter *counter,
		       struct error *err)
{
	const struct drain *drain = CONTAINER_OF(client, struct drain, client);

	FOR_EACH_FEATURE(use, &drain->features, attach) {
		if (use->feature->attach(drain->plan, counter, err) < 0)
			return -1;
	}
	return 0;
}

static struct feature_memory memory_of(const struct feature_use *use, const struct event_plan *plan)
{
	struct feature_memory memory = { 0 };

	if (use->feature->more_memory)
		memory = use->feature->more_memory(use->settings, plan);
	memory.state += use->feature->memory.state;
	memory.writer_state += use->feature->memory.writer_state;
	return memory;
}

/* Fills `sizes` for the features, and plans for them and for the core's own `tables`. */
static int plan_memory(const struct drain *drain, size_t tables, struct feature_memory *sizes,
		       struct memory_plan *memory, struct error *err)
{
	for (size_t i = 0; i < drain->features.count; i++) {
		sizes[i] = memory_of(&drain->features.items[i], drain->plan);
		tables += arena_cost(sizes[i].state) + arena_cost(sizes[i].writer_state);
	}
	return memory_plan_make(memory, drain->plan, tables, err);
}

/* Some tables and rings grow with --memory, so each value is tried before it is advised. */
static int advise_memory(struct recorder *recorder, size_t tables, struct feature_memory *sizes,
			 struct memory_plan *memory, struct error *err)
{
	struct event_plan *plan = &recorder->plan;
	const struct record_options *given = plan->options;
	struct record_options tried = *given;
	uint64_t fixed_rings = plan->other_rings - plan->growing_rings;
	struct error refusal;
	int status = -1;

	plan->options = &tried;
	while (memory->lacking && tried.memory + memory->lacking <= MOST_BUDGET) {
		tried.memory = align_up(tried.memory + memory->lacking, 64 * KIB);
		if (plan->growing_rings)
			plan->other_rings =
				fixed_rings + max_u64(plan->growing_rings,
						      (size_t)tried.memory / GROWING_RINGS_SHARE);
		status = plan_memory(&recorder->drain, tables, sizes, memory, &refusal);
	}
	plan->options = given;
	if (status < 0)
		error_append(err, "\nlower -m");
	else
		error_append(err, "\ngive at least %u KiB", (unsigned)(tried.memory / KIB));
	return -1;
}

static int take_tables(struct recorder *recorder, struct memory_plan *memory, struct error *err)
{
	struct drain *drain = &recorder->drain;
	struct event_plan *plan = &recorder->plan;
	struct arena *arena = &recorder->arena;
	struct perf_setup perf = { .target = &plan->target,
				   .events = &plan->events,
				   .opener = &plan->opener,
				   .client = &drain->client,
				   .see_counter = see_counter };
	struct feature_memory sizes[MAX_FEATURES];

	drain->descriptor_capacity =
		1 + 2 * cpu_set_count(&plan->target.present_cpus) + MAX_WATCHED_DESCRIPTORS;

	size_t descriptors = drain->descriptor_capacity * sizeof(*drain->descriptors);
	size_t layouts = plan->events.count * sizeof(*drain->layouts);
	size_t total = arena_cost(descriptors) + arena_cost(layouts) + sizeof(*drain->buffer) +
		       arena_cost(sizeof(*drain->thinning)) +
		       (plan->ptrace ? 0 : perf_sampler_memory(&perf));

	if (plan_memory(drain, total, sizes, memory, err) < 0)
		return memory->lacking ? advise_memory(recorder, total, sizes, memory, err) : -1;
	if (arena_map(arena, memory->arena, err) < 0)
		return -1;
	drain->descriptors = arena_take(arena, descriptors);
	perf.layouts = drain->layouts = arena_take(arena, layouts);
	drain->buffer = arena_take(arena, sizeof(*drain->buffer));
	drain->thinning = arena_take(arena, sizeof(*drain->thinning));
	if (!plan->ptrace)
		drain->sampler = perf_sampler_create(&perf, arena);
	for (size_t i = 0; i < drain->features.count; i++) {
		drain->features.items[i].state = arena_take(arena, sizes[i].state);
		drain->features.items[i].writer_state = arena_take(arena, sizes[i].writer_state);
	}
	drain_watch(drain, recorder->signal_fd);
	return 0;
}

static int map_rings(struct drain *drain, struct memory_plan *memory, struct error *err)
{
	const struct event_plan *plan = drain->plan;
	uint64_t planned = memory->sample_ring;
	size_t count;

	while (perf_sampler_map_rings(drain->sampler,
				      &(struct perf_ring_plan){ memory->sample_ring,
								memory->metadata_ring,
								plan->longest_pass, plan->clock.id,
								plan->prompt_metadata },
				      err) < 0) {
		if ((err->number != EPERM && err->number != ENOMEM) ||
		    !memory_plan_shrink_rings(memory))
			return -1;
	}
	if (memory->sample_ring < planned)
		notify(plan->notifier,
		       "too little memory may be locked: each CPU's ring is %s, not %s\n"
		       "raise kernel.perf_event_mlock_kb or ulimit -l if samples are lost",
		       format_size(memory->sample_ring).text, format_size(planned).text);
	for (const struct ring *ring = perf_sampler_rings(drain->sampler, &count); count--; ring++)
		drain_watch(drain, ring->fd);
	return 0;
}

/* The tracer gets the memory that the kernel's rings would have. */
static int start_tracer(struct drain *drain, const struct memory_plan *memory, struct error *err)
{
	drain->ptrace.setup.memory = (size_t)min_u64(memory_plan_rings(memory, drain->plan), GIB);
	if (ptrace_sampler_start(&drain->ptrace, err) < 0)
		return -1;
	drain_watch(drain, drain->ptrace.from_tracer);
	return 0;
}

static int create_output(struct recorder *recorder, const struct memory_plan *memory,
			 struct error *err)
{
	const struct encoder_plan plan = {
		.memory = memory->encoder,
		.dump_size = memory_plan_fit_dumps(memory, &recorder->plan),
		.sieved = !recorder->plan.stack_data,
		.arch = recorder->plan.arch,
	};

	recorder->encoder = encoder_create(&recorder->arena, &plan);
	if (!recorder->encoder || !(recorder->drain.writer = writer_create(&recorder->arena)))
		return fail_usage(err, "the memory plan does not fit\nraise --memory");
	arena_touch(&recorder->arena);
	return 0;
}

static int open_all(struct recorder *recorder, const struct recorder_setup *setup,
		    struct error *err)
{
	struct drain *drain = &recorder->drain;
	struct event_plan *plan = &recorder->plan;
	struct memory_plan memory;

	sampling_choose(plan);
	recorder->signal_fd = signals_catch(err);
	if (recorder->signal_fd < 0 || choose_target(plan, setup, err) < 0 ||
	    configure_events(drain, setup, err) < 0 || sampling_check(drain, err) < 0 ||
	    take_tables(recorder, &memory, err) < 0 ||
	    (plan->ptrace ? start_tracer(drain, &memory, err) : map_rings(drain, &memory, err)) <
		    0 ||
	    create_output(recorder, &memory, err) < 0 ||
	    (plan->ptrace ? ptrace_sampler_attach(&drain->ptrace, err)
			  : perf_sampler_attach(drain->sampler, err)) < 0)
		return -1;
	/* Opening may have stepped an event down, so only now are the layouts known. */
	for (size_t i = 0; i < plan->events.count; i++)
		drain->layouts[i] = sample_layout_of(&plan->events.events[i].attr);
	FOR_EACH_FEATURE(use, &drain->features, start) {
		if (use->feature->start(use, plan, drain, err) < 0)
			return -1;
	}
	return 0;
}

struct recorder *recorder_open(const struct recorder_setup *setup, struct error *err)
{
	struct recorder *recorder = HEAP_NEW(struct recorder);
	struct event_plan *plan = &recorder->plan;

	plan->options = setup->options;
	plan->notifier = plan->opener.notifier = setup->notifier;
	plan->workload = recorder->drain.workload = setup->workload;
	plan->arch = arch_of_kernel();
	plan->sample_ring = setup->options->rings.data;
	plan->events.catalog = setup->catalog;
	recorder->drain.plan = plan;
	recorder->drain.schedule.end = NEVER;
	drain_connect(&recorder->drain);
	if (open_all(recorder, setup, err) == 0)
		return recorder;
	recorder_close(recorder);
	return NULL;
}

const struct event_plan *recorder_plan(const struct recorder *recorder)
{
	return &recorder->plan;
}

int recorder_signal_fd(const struct recorder *recorder)
{
	return recorder->signal_fd;
}

/* These three are all of the core that runs on the writer thread. `context` is the features. */

static void receive(const void *context, struct writer_turn *turn, size_t addressee,
		    const void *message)
{
	const struct feature_use *use =
		&((const struct active_features *)context)->items[addressee];

	use->feature->receive(use->writer_state, turn, message);
}

static void forget(const void *context, struct writer_turn *turn)
{
	FOR_EACH_FEATURE(use, (const struct active_features *)context, forget)
		use->feature->forget(use->writer_state, turn);
}

static void supplement(const void *context, struct writer_turn *turn)
{
	FOR_EACH_FEATURE(use, (const struct active_features *)context, supplement)
		use->feature->supplement(use->writer_state, turn);
}

static int start_output(struct recorder *recorder, struct destination *destination,
			struct error *err)
{
	const struct record_options *options = recorder->plan.options;
	struct drain *drain = &recorder->drain;

	drain->destination = destination;
	drain->size_limit = destination->size_limit;
	if (options->max_size && (!drain->size_limit || options->max_size < drain->size_limit))
		drain->size_limit = options->max_size;
	/*
	 * A reader may hold up the description for ever. The clock starts again with the samples.
	 */
	if (options->duration && destination->live)
		loop_end_after(drain, max_u64(options->duration, SECOND));
	encoder_set_sieve(recorder->encoder, recorder->plan.sieve);
	encoder_set_echoes(recorder->encoder, recorder->plan.echoes);
	feed_start(&drain->feed, recorder->encoder, drain->writer, destination->live);
	return writer_start(
		drain->writer,
		&(struct writer_setup){ .destination = destination,
					.size_limit = drain->size_limit,
					.supplement_limit = recorder->plan.supplement_limit,
					.priority = (int)options->realtime_priority - 1,
					.context = &drain->features,
					.receive = receive,
					.forget = forget,
					.supplement = supplement },
		err);
}

/* Says what the namespaces around the recorder keep it from seeing. */
static void explain_view(struct drain *drain)
{
	const struct event_plan *plan = drain->plan;

	drain->own_pid = (uint32_t)getpid();
	drain->has_own_pids = namespace_has_own_pids(NULL);
	if (procfs() == PROCFS_FOREIGN)
		notify(plan->notifier, "/proc is that of another PID namespace: running processes, "
				       "JIT code and the "
				       "kernel get no names\nmount -t proc proc /proc");
	else if (procfs() < 0 && plan->target.kind != TARGET_COMMAND)
		notify(plan->notifier, "/proc is not mounted: processes that are running already "
				       "get no names or stacks\nmount -t proc proc /proc");
	if (drain->has_own_pids && plan->target.kind == TARGET_SYSTEM)
		notify(plan->notifier, "only the processes of this PID namespace are recorded\n"
				       "run perflet outside it for the whole system");
}

int recorder_start(struct recorder *recorder, struct destination *destination, struct error *err)
{
	struct drain *drain = &recorder->drain;
	const struct event_plan *plan = &recorder->plan;

	if (start_output(recorder, destination, err) < 0 ||
	    priority_raise((int)plan->options->realtime_priority, err) < 0)
		return -1;
	/* A probe in a loop fills a ring in less time than the fair scheduler takes to switch. */
	if (plan->events.has_probes || plan->prompt_metadata)
		priority_try_realtime();
	priority_volunteer_for_oom_killer();
	explain_view(drain);
	drain->start_time = event_clock_now(&plan->clock, 0);
	/* Tracking comes first, so that no change to a task that is being read from /proc is
	 * missed. */
	sampling_enable(drain, true);
	feed_start_segment(&drain->feed, true);
	describe_recording(drain);
	if (plan->target.kind != TARGET_COMMAND) /* whose exec tells all */
		drain_describe_tasks(drain);
	if (drain->phase == PHASE_ENDED) {
		notify(plan->notifier,
		       "sampling never began: the output was too slow for the mappings");
		return 0;
	}
	drain->described = true;
	if (!plan->options->edges[0])
		loop_begin_sampling(drain);
	return 0;
}

int recorder_wait_for_writer(struct recorder *recorder, struct error *err)
{
	drain_wait_for_writer(&recorder->drain, NEVER);

	const struct error *failure = writer_error(recorder->drain.writer);

	if (failure)
		*err = *failure;
	return failure ? -1 : 0;
}

int recorder_start_workload(struct recorder *recorder, struct error *err)
{
	struct workload *workload = recorder->drain.workload;

	if (!workload->held)
		return 0;
	if (!recorder->plan.prompt_metadata || recorder->plan.ptrace)
		return workload_start(workload, err);
	/* However late this thread wakes, features see the program's mappings before it runs. */
	workload_stop_at_exec(workload);
	if (workload_start(workload, err) < 0)
		return -1;
	drain_take_records(&recorder->drain);
	workload_signal(workload, SIGCONT);
	return 0;
}

void recorder_run(struct recorder *recorder)
{
	/* The mode may have left a request for its destination's idle(). */
	writer_wake(recorder->drain.writer);
	loop_run(&recorder->drain);
}

static void take_last_records(struct drain *drain)
{
	for (int pass = 0; pass < 2; pass++) {
		while (!drain_empty_rings(drain))
			drain_pause(drain);
		if (pass == 0 && drain->sampler)
			perf_sampler_find_last_losses(drain->sampler);
	}
}

int recorder_finish(struct recorder *recorder, struct record_outcome *outcome, struct error *err)
{
	struct drain *drain = &recorder->drain;

	if (drain->described && !drain->sampled)
		notify(drain->plan->notifier, "no samples: it ended before -D was over\nlower -D");
	drain_stop(drain, END_NO_START); /* if it has not ended otherwise */
	take_last_records(drain);
	FOR_EACH_FEATURE(use, &drain->features, stop)
		use->feature->stop(use->state, drain);
	drain_tell_cpu_time(drain);
	while (!feed_flush(&drain->feed))
		drain_pause(drain);
	outcome->totals = *writer_finish(
		drain->writer, &(struct end_record){ max_u64(drain->end_time, drain->feed.time),
						     drain->end_reason });
	signals_end_waiting(-1);

	outcome->stop = writer_error(drain->writer);
	outcome->end_reason = outcome->stop ? writer_stop_reason(drain->writer) : drain->end_reason;
	outcome->throttles = drain->throttles;
	outcome->size_limit = drain->size_limit;
	if (!writer_failed(drain->writer))
		return 0;
	*err = *outcome->stop;
	return -1;
}

void recorder_close(struct recorder *recorder)
{
	if (!recorder)
		return;

	struct drain *drain = &recorder->drain;

	if (drain->writer)
		writer_finish(drain->writer, &(struct end_record){ .reason = END_NO_START });
	if (drain->sampler)
		perf_sampler_detach(drain->sampler);
	FOR_EACH_FEATURE(use, &drain->features, release)
		use->feature->release(use, &recorder->plan);
	if (drain->sampler)
		perf_sampler_close(drain->sampler);
	ptrace_sampler_close(&drain->ptrace);
	event_list_release(&recorder->plan.events);
	arena_unmap(&recorder->arena);
	free(recorder);
}

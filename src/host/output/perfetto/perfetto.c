/* The export to Perfetto. Packets are written as items come; Perfetto sorts them by time. */
#include "base/text.h"
#include "host/output/common/by_id.h"
#include "host/output/common/details.h"
#include "host/output/common/labels.h"
#include "host/output/common/output.h"
#include "host/output/common/sample_facts.h"
#include "host/output/perfetto/boot_load.h"
#include "host/output/perfetto/calls.h"
#include "host/output/perfetto/delays.h"
#include "host/output/perfetto/runs.h"
#include "host/output/perfetto/schedule.h"
#include "host/output/perfetto/sleeps.h"

#define TRACKS_SEQUENCE 1
#define MOST_COPIES 4096 /* of one sample */

struct perfetto {
	const struct output_context *context;
	struct tracks tracks;
	struct call_slices calls;
	struct run_slices runs;
	struct cpu_schedule schedule;
	struct timeline boot; /* in use once it has a context */

	/* Perfetto takes all the samples of a sequence to be of one event. */
	struct string_pool event_names;
	VECTOR(struct sequence *) sequences; /* by the number of that name */
	VECTOR(double) owed;	 /* by that number: the part of a sample that is not written yet */
	struct map counts;	 /* by that number and CPU */
	struct map base_periods; /* by event */
	struct map sleep_totals;

	/* Of the current input. */
	size_t first_thread;
	uint64_t first_time;
	uint64_t last_time;
};

static void *perfetto_create(const struct output_context *context, struct error *err)
{
	struct perfetto *perfetto = HEAP_NEW(struct perfetto);

	(void)err;
	perfetto->context = context;
	perfetto->tracks.sequence = sequence_create(context->out, TRACKS_SEQUENCE, NULL);
	perfetto->calls.tracks = &perfetto->tracks;
	perfetto->runs = (struct run_slices){ .tracks = &perfetto->tracks,
					      .filtered = filter_is_set(
						      &context->resolver_options->filter) };
	perfetto->schedule =
		(struct cpu_schedule){ .context = context, .tracks = &perfetto->tracks };
	perfetto->first_time = UINT64_MAX;
	return perfetto;
}

static void put_stack_sample(struct perfetto *perfetto, const struct resolved *sample,
			     uint32_t number, uint64_t period)
{
	uint32_t cpu = sample->cpu == UNKNOWN_CPU ? 0 : sample->cpu;
	struct sequence *sequence = perfetto->sequences.items[number];
	struct protobuf *out = sequence_begin_packet(sequence, sample->time);
	size_t start = protobuf_begin(out, PACKET_PERF_SAMPLE);

	protobuf_number(out, SAMPLE_CPU, cpu);
	protobuf_number(out, SAMPLE_PID, sample->thread->pid);
	protobuf_number(out, SAMPLE_TID, sample->thread->tid);
	protobuf_number(out, SAMPLE_TIMEBASE_COUNT,
			map_slot(&perfetto->counts, number, cpu)->number += period);
	if (sample->stack.count) {
		protobuf_number(out, SAMPLE_CPU_MODE,
				sample->stack.frames[0]->kernel ? CPU_MODE_KERNEL : CPU_MODE_USER);
		protobuf_number(out, SAMPLE_CALLSTACK, sequence_stack(sequence, &sample->stack));
	}
	protobuf_end(out, start);
	sequence_end_packet(sequence);
}

/* With a fixed period for each kind of core, the shortest of them is what one sample stands for. */
static uint64_t base_period_of(struct perfetto *perfetto, const struct resolved *sample)
{
	const struct catalog *catalog = resolver_catalog(perfetto->context->resolver);

	if (!sample->base_period || sample->event->attr.freq)
		return sample->base_period;

	union map_value *least = map_slot(&perfetto->base_periods, (uintptr_t)sample->event, 0);

	if (least->number)
		return min_u64(least->number, sample->base_period);
	least->number = UINT64_MAX;
	for (size_t i = 0; i < catalog->events.count; i++) {
		const struct stream_event *other = catalog->events.items[i];

		if (other && other != sample->event && !other->attr.freq &&
		    other->attr.sample_period &&
		    text_equal(event_profile_name(other), profile_label(sample)))
			least->number = min_u64(least->number, other->attr.sample_period);
	}
	return min_u64(least->number, sample->base_period);
}

/* What rounding adds or takes away is made up for at the event's next sample. */
static uint64_t count_copies(double *owed, uint64_t period, uint64_t base_period)
{
	if (!base_period || period <= base_period)
		return 1;

	double due = *owed + (double)period / (double)base_period;

	if (due >= MOST_COPIES)
		return MOST_COPIES;

	uint64_t copies = max_u64((uint64_t)(due + 0.5), 1);

	*owed = due - (double)copies;
	return copies;
}

/* Perfetto's flame graph counts samples, so one that stands for several is written for each. */
static void put_stack_samples(struct perfetto *perfetto, const struct resolved *sample)
{
	const char *event = profile_label(sample);
	uint32_t number = string_pool_number(&perfetto->event_names, event);
	uint64_t left = sample->period;

	if (number == perfetto->sequences.count)
		*VECTOR_ADD(&perfetto->sequences) = sequence_create(
			perfetto->context->out, TRACKS_SEQUENCE + 1 + number, event);
	for (uint64_t copies = count_copies(BY_ID(&perfetto->owed, number), left,
					    base_period_of(perfetto, sample));
	     copies; copies--) {
		put_stack_sample(perfetto, sample, number, left / copies);
		left -= left / copies;
	}
}

static void put_sample(struct perfetto *perfetto, const struct resolved *sample)
{
	tracks_of_thread(&perfetto->tracks, sample->thread, TRACK_OF_THREAD, sample->time);
	put_stack_samples(perfetto, sample);

	bool is_switch = cpu_schedule_add(&perfetto->schedule, sample);

	if ((sample->fields.count && !is_switch) || sample->fetched.count)
		tracks_put_item(&perfetto->tracks, sample, TRACK_OF_EVENTS);
}

/* Returns whether the item is about a module's initcall, which is put once the boot is complete. */
static bool follow_boot(struct perfetto *perfetto, const struct resolved *item)
{
	const struct output_context *context = perfetto->context;

	if (!perfetto->boot.context && context->input_count <= 1 &&
	    (item->type == RESOLVED_MARKER ||
	     (item->event && (item->event->roles & ROLE_TIMELINE))) &&
	    catalog_property(resolver_catalog(context->resolver), PROPERTY_BOOT))
		perfetto->boot.context = context;
	return perfetto->boot.context && timeline_add(&perfetto->boot, item);
}

static int perfetto_add(void *state, const struct resolved *item, struct error *err)
{
	struct perfetto *perfetto = state;

	(void)err;
	if (item->time)
		perfetto->first_time = min_u64(perfetto->first_time, details_start_time(item));
	perfetto->last_time = max_u64(perfetto->last_time, item->time);
	if (follow_boot(perfetto, item))
		return 0;
	/* What --sched records is no profile. */
	if (item->type == RESOLVED_SAMPLE && item->event && !event_is_given_out(item->event, 0)) {
		/* This tells Perfetto the thread's process. */
		if (cpu_schedule_add(&perfetto->schedule, item) && (int32_t)item->thread->tid > 0)
			tracks_of_thread(&perfetto->tracks, item->thread, TRACK_OF_THREAD,
					 item->time);
		return 0;
	}
	runs_add(&perfetto->runs, item);
	switch (item->type) {
	case RESOLVED_SAMPLE:
		if (sample_is_off_cpu(item))
			sleeps_add(&perfetto->tracks, &perfetto->sleep_totals, item);
		else
			put_sample(perfetto, item);
		break;
	case RESOLVED_SYSCALL:
		tracks_put_item(&perfetto->tracks, item, TRACK_OF_SYSCALLS);
		break;
	case RESOLVED_LOCK:
		tracks_put_item(&perfetto->tracks, item, TRACK_OF_LOCKS);
		break;
	case RESOLVED_OFF_CPU:
		tracks_put_item(&perfetto->tracks, item, TRACK_OF_OFF_CPU);
		break;
	case RESOLVED_DELAY:
		delays_add(&perfetto->tracks, item);
		break;
	case RESOLVED_BRANCH:
		calls_add_branch(&perfetto->calls, item);
		break;
	case RESOLVED_TRACE_ERROR:
		calls_end(&perfetto->calls, item->thread);
		tracks_put_item(&perfetto->tracks, item, TRACK_OF_EVENTS);
		break;
	case RESOLVED_LOST:
		cpu_schedule_add_loss(&perfetto->schedule, item);
		tracks_put_item(&perfetto->tracks, item, TRACK_OF_EVENTS);
		break;
	case RESOLVED_SWITCH:
		break;
	default:
		tracks_put_item(&perfetto->tracks, item, TRACK_OF_EVENTS);
	}
	return 0;
}

/*
 * A process that began during the recording is shown even if it has no sample, unless a filter is
 * in use.
 */
static bool shows_process(struct perfetto *perfetto, const struct thread *process)
{
	const struct filter *filter = &perfetto->context->resolver_options->filter;

	return BY_ID(&perfetto->tracks.threads, process->id)->kinds ||
	       (process->start_time && !filter->pids.count && !filter->tids.count &&
		!filter->comms.count && !filter->time);
}

static void put_lifetime(struct perfetto *perfetto, const struct thread *process)
{
	struct tracks *tracks = &perfetto->tracks;
	struct label_buffer label;
	uint64_t start = process->start_time ? process->start_time : perfetto->first_time;
	uint64_t end = process->end_time ? process->end_time : perfetto->last_time;

	if (perfetto->context->resolver_options->filter.time) {
		start = max_u64(start, perfetto->first_time);
		end = min_u64(end, perfetto->last_time);
	}
	if (start > end)
		return;
	uint64_t track = tracks_of_thread(tracks, process, TRACK_OF_PROCESS, start);

	tracks_put(tracks, track, SLICE_BEGIN, start, thread_label(process, &label), NULL);
	tracks_put(tracks, track, SLICE_END, end, NULL, NULL);
}

static int perfetto_end_input(void *state, struct error *err)
{
	struct perfetto *perfetto = state;
	const struct thread *thread;

	(void)err;
	calls_end(&perfetto->calls, NULL);
	runs_end_input(&perfetto->runs);
	cpu_schedule_end_input(&perfetto->schedule);
	if (perfetto->boot.context)
		boot_load_put(&perfetto->tracks, &perfetto->boot);
	for (; (thread = resolver_thread_at(perfetto->context->resolver, perfetto->first_thread));
	     perfetto->first_thread++) {
		if (thread->process == thread && shows_process(perfetto, thread))
			put_lifetime(perfetto, thread);
	}
	perfetto->first_time = UINT64_MAX;
	perfetto->last_time = 0;
	return 0;
}

static int perfetto_finish(void *state, struct error *err)
{
	struct perfetto *perfetto = state;

	(void)err;
	for (size_t i = 0; i < perfetto->sequences.count; i++)
		sequence_destroy(perfetto->sequences.items[i]);
	free(perfetto->sequences.items);
	string_pool_free(&perfetto->event_names);
	free(perfetto->owed.items);
	map_free(&perfetto->counts);
	map_free(&perfetto->base_periods);
	map_free(&perfetto->sleep_totals);
	calls_free(&perfetto->calls);
	runs_free(&perfetto->runs);
	cpu_schedule_free(&perfetto->schedule);
	timeline_free(&perfetto->boot);
	tracks_free(&perfetto->tracks);
	free(perfetto);
	return 0;
}

const struct output_format perfetto_format = {
	.name = "perfetto",
	.extension = ".pftrace",
	.summary = "a timeline for Perfetto",
	.binary = true,
	.needs = NEEDS_STACKS | NEEDS_SYMBOLS | NEEDS_INLINES | NEEDS_FIELDS | NEEDS_BRANCHES |
		 NEEDS_CUT_ROOTS | NEEDS_SWITCHES | NEEDS_SCHED_EVENTS | NEEDS_DELAYS |
		 NEEDS_ANY_DELAYS,
	.create = perfetto_create,
	.add = perfetto_add,
	.end_input = perfetto_end_input,
	.finish = perfetto_finish,
};

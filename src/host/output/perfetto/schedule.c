#include "host/output/perfetto/schedule.h"

#include "base/text.h"
#include "format/sched_marks.h"
#include "host/output/common/by_id.h"
#include "host/output/common/labels.h"

#define TRIAL_LENGTH 16384
#define MOST_HELD_WAKINGS (4 * TRIAL_LENGTH) /* a recording may have no switches at all */
#define MOST_CPUS 1024			     /* Perfetto refuses a trace with more */

/* A complete recording has a few breaks too, as when exec gives a thread another id. */
#define LINKS_FOR_A_BREAK 50

/* The tracepoint's fields, in the order of Perfetto's numbers for them, which start at 1. */
enum switch_field {
	PREV_COMM,
	PREV_PID,
	PREV_PRIO,
	PREV_STATE,
	NEXT_COMM,
	NEXT_PID,
	NEXT_PRIO,
	SWITCH_FIELD_COUNT
};

static const char *const field_names[SWITCH_FIELD_COUNT] = {
	"prev_comm", "prev_pid", "prev_prio", "prev_state", "next_comm", "next_pid", "next_prio",
};

struct held_switch {
	uint64_t time;
	const struct thread *thread; /* NULL where there is no switch */
	const struct stream_event *event;
	int32_t fields[SWITCH_FIELD_COUNT]; /* a name is its number in the pool */
	uint32_t cpu;
	bool after_gap; /* other switches may have come between the CPU's last one and this */
};

struct held_waking {
	uint64_t time;
	uint32_t cpu;
	uint32_t waker; /* 0 for an interrupt, whatever it has interrupted */
	uint32_t comm;	/* its number in the pool */
	int32_t tid;
	int32_t priority;
	int32_t target_cpu;
};

struct cpu_switches {
	bool followed; /* it has had a switch, and no loss since */
	int32_t running;
	struct held_switch unwritten; /* waits to learn whether a gap follows */
};

static bool is_name(enum switch_field field)
{
	return field == PREV_COMM || field == NEXT_COMM;
}

static const struct value *find_field(const struct values *values, const char *name)
{
	for (size_t i = 0; i < values->count; i++) {
		if (text_equal(values->items[i].name, name))
			return &values->items[i];
	}
	return NULL;
}

static bool read_fields(struct cpu_schedule *schedule, const struct values *values, int32_t *fields)
{
	struct label_buffer label;

	for (enum switch_field field = 0; field < SWITCH_FIELD_COUNT; field++) {
		const struct value *value = find_field(values, field_names[field]);

		if (!value)
			return false;
		fields[field] =
			(int32_t)(is_name(field) ? string_pool_number(&schedule->names,
								      value_label(value, &label))
						 : value->number);
	}
	return true;
}

static void put_instant(struct cpu_schedule *schedule, const struct held_switch *held)
{
	struct value values[SWITCH_FIELD_COUNT];
	const struct resolved item = { .type = RESOLVED_SAMPLE,
				       .time = held->time,
				       .thread = held->thread,
				       .event = held->event,
				       .fields = { values, SWITCH_FIELD_COUNT } };

	for (enum switch_field field = 0; field < SWITCH_FIELD_COUNT; field++) {
		const char *name =
			is_name(field) ? schedule->names.strings.items[held->fields[field]] : "";

		values[field] = (struct value){ .name = field_names[field],
						.type = is_name(field) ? VALUE_TEXT : VALUE_SIGNED,
						.number = (uint64_t)held->fields[field],
						.bytes = { (const uint8_t *)name, strlen(name) } };
	}
	tracks_put_item(schedule->tracks, &item, TRACK_OF_EVENTS);
}

/* A packet with one tracepoint's event, while it is being written. */
struct open_event {
	struct sequence *sequence;
	size_t bundle;
	size_t event;
};

static struct open_event begin_event(struct cpu_schedule *schedule, uint64_t time, uint32_t cpu,
				     uint32_t tid)
{
	struct open_event open = { .sequence = schedule->tracks->sequence };
	struct protobuf *out = sequence_begin_packet(open.sequence, time);

	open.bundle = protobuf_begin(out, PACKET_FTRACE_EVENTS);
	protobuf_number(out, BUNDLE_CPU, cpu);
	open.event = protobuf_begin(out, BUNDLE_EVENT);
	protobuf_number(out, FTRACE_TIMESTAMP, time);
	protobuf_number(out, FTRACE_PID, tid);
	return open;
}

static void end_event(struct open_event open)
{
	protobuf_end(&open.sequence->packet, open.event);
	protobuf_end(&open.sequence->packet, open.bundle);
	sequence_end_packet(open.sequence);
}

static void put_waking(struct cpu_schedule *schedule, const struct held_waking *held)
{
	struct open_event open = begin_event(schedule, held->time, held->cpu, held->waker);
	struct protobuf *out = &open.sequence->packet;

	size_t fields = protobuf_begin(out, FTRACE_SCHED_WAKING);

	protobuf_text(out, WAKING_COMM, schedule->names.strings.items[held->comm]);
	protobuf_number(out, WAKING_PID, (uint64_t)held->tid);
	protobuf_number(out, WAKING_PRIO, (uint64_t)held->priority);
	protobuf_number(out, WAKING_TARGET_CPU, (uint64_t)held->target_cpu);
	protobuf_end(out, fields);
	end_event(open);
}

static void put_switch(struct cpu_schedule *schedule, const struct held_switch *held)
{
	struct open_event open =
		begin_event(schedule, held->time, held->cpu, (uint32_t)held->fields[PREV_PID]);
	struct protobuf *out = &open.sequence->packet;
	size_t fields = protobuf_begin(out, FTRACE_SCHED_SWITCH);

	for (enum switch_field field = 0; field < SWITCH_FIELD_COUNT; field++) {
		if (is_name(field))
			protobuf_text(out, field + 1,
				      schedule->names.strings.items[held->fields[field]]);
		else
			protobuf_number(out, field + 1, (uint64_t)held->fields[field]);
	}
	protobuf_end(out, fields);
	end_event(open);
}

/* The bits of prev_state have changed, and Perfetto reads them by the kernel's version. */
static void put_kernel_version(struct cpu_schedule *schedule, uint64_t time)
{
	const struct catalog *catalog = resolver_catalog(schedule->context->resolver);
	const char *release = catalog_property(catalog, PROPERTY_KERNEL);

	if (!release)
		return;

	struct protobuf *out = sequence_begin_packet(schedule->tracks->sequence, time);
	size_t system = protobuf_begin(out, PACKET_SYSTEM_INFO);
	size_t name = protobuf_begin(out, SYSTEM_UTSNAME);

	protobuf_text(out, UTSNAME_SYSTEM, "Linux");
	protobuf_text(out, UTSNAME_RELEASE, release);
	if (catalog->arch)
		protobuf_text(out, UTSNAME_MACHINE, catalog->arch->name);
	protobuf_end(out, name);
	protobuf_end(out, system);
	sequence_end_packet(schedule->tracks->sequence);
}

/*
 * Perfetto has no way to say that it is unknown what ran. It draws nothing for the idle thread, so
 * that takes the place of the thread on one side of a switch.
 */
static void blank_out(struct cpu_schedule *schedule, struct held_switch *held,
		      enum switch_field name, enum switch_field tid)
{
	held->fields[name] = (int32_t)string_pool_number(&schedule->names, "swapper");
	held->fields[tid] = 0;
}

static void flush_cpu(struct cpu_schedule *schedule, struct cpu_switches *cpu, bool before_gap)
{
	if (!cpu->unwritten.thread)
		return;
	if (before_gap)
		blank_out(schedule, &cpu->unwritten, NEXT_COMM, NEXT_PID);
	put_switch(schedule, &cpu->unwritten);
	cpu->unwritten.thread = NULL;
}

static void pass_on(struct cpu_schedule *schedule, const struct held_switch *held)
{
	struct cpu_switches *cpu = &schedule->cpus.items[held->cpu];
	/* An earlier input left the CPU to the idle thread. */
	bool after_gap =
		cpu->unwritten.thread ? held->after_gap : schedule->context->input_count > 1;

	if (schedule->trial.verdict == SWITCHES_PARTIAL) {
		put_instant(schedule, held);
		return;
	}
	flush_cpu(schedule, cpu, after_gap);
	cpu->unwritten = *held;
	if (after_gap)
		blank_out(schedule, &cpu->unwritten, PREV_COMM, PREV_PID);
	schedule->last_time = max_u64(schedule->last_time, held->time);
}

static bool are_complete(const struct switches_trial *trial, const struct held_switch *first)
{
	/* An event that waits for an exec follows one program. */
	if (!trial->links || first->event->attr.enable_on_exec)
		return false;
	return trial->breaks <= (trial->left_idle ? trial->links / LINKS_FOR_A_BREAK : 0);
}

static void end_trial(struct cpu_schedule *schedule)
{
	const struct held_switch *first = schedule->held.items;
	/* Inputs whose times overlap cannot share the CPUs. */
	bool overlaps = schedule->last_time && first->time <= schedule->last_time;
	bool complete = !overlaps && are_complete(&schedule->trial, first);

	schedule->trial.verdict = complete ? SWITCHES_COMPLETE : SWITCHES_PARTIAL;
	if (complete) {
		put_kernel_version(schedule, first->time - (first->time > 0));
	} else if (!schedule->told_of_partial) {
		schedule->told_of_partial = true;
		notify(schedule->context->notifier,
		       "sched_switch is shown on each thread, and not as the CPUs' schedule\n"
		       "that takes one recording with every switch: record with --sched or -a, and "
		       "filter "
		       "nothing");
	}
	for (size_t i = 0; i < schedule->held.count; i++)
		pass_on(schedule, &schedule->held.items[i]);
	for (size_t i = 0; complete && i < schedule->wakings.count; i++)
		put_waking(schedule, &schedule->wakings.items[i]);
	schedule->held.count = schedule->wakings.count = 0;
}

/* Perfetto ignores a wake-up of a thread that is ready already, so sched_wakeup does no harm. */
static void add_waking(struct cpu_schedule *schedule, const struct resolved *sample)
{
	const struct value *comm = find_field(&sample->fields, "comm");
	const struct value *tid = find_field(&sample->fields, "pid");
	const struct value *priority = find_field(&sample->fields, "prio");
	const struct value *target_cpu = find_field(&sample->fields, "target_cpu");
	struct bytes raw = sample->sample->raw;
	struct label_buffer label;

	if (!comm || !tid || !priority || !target_cpu || raw.size <= FLAGS_OFFSET)
		return;

	bool by_thread =
		!(raw.data[FLAGS_OFFSET] & IN_INTERRUPT) && (int32_t)sample->thread->tid > 0;
	struct held_waking held = {
		.time = sample->time,
		.cpu = sample->cpu,
		.waker = by_thread ? sample->thread->tid : 0,
		.comm = string_pool_number(&schedule->names, value_label(comm, &label)),
		.tid = (int32_t)tid->number,
		.priority = (int32_t)priority->number,
		.target_cpu = (int32_t)target_cpu->number,
	};

	if (schedule->trial.verdict == SWITCHES_COMPLETE)
		put_waking(schedule, &held);
	else if (schedule->trial.verdict == SWITCHES_ON_TRIAL &&
		 schedule->wakings.count < MOST_HELD_WAKINGS)
		*VECTOR_ADD(&schedule->wakings) = held;
}

/* Beside --sched, the same tracepoints may be sampled too. */
static bool may_give_schedule(const struct cpu_schedule *schedule, const struct resolved *sample)
{
	return sample->fields.count && sample->cpu < MOST_CPUS && sample->event &&
	       ((sample->event->roles & ROLE_SCHED) ||
		!catalog_has_role(resolver_catalog(schedule->context->resolver), ROLE_SCHED));
}

bool cpu_schedule_add(struct cpu_schedule *schedule, const struct resolved *sample)
{
	struct held_switch held = { .time = sample->time,
				    .thread = sample->thread,
				    .event = sample->event,
				    .cpu = sample->cpu };

	if (!may_give_schedule(schedule, sample))
		return false;
	if ((sample->event->roles & ROLE_SCHED) &&
	    (sample->sample->cpu_reserved & SCHED_AFTER_LOSS))
		cpu_schedule_add_loss(schedule, &(struct resolved){ .cpu = UNKNOWN_CPU });
	if (text_after(event_label(sample), "sched:sched_waking") ||
	    text_after(event_label(sample), "sched:sched_wakeup"))
		add_waking(schedule, sample);
	if (!text_after(event_label(sample), "sched:sched_switch") ||
	    !read_fields(schedule, &sample->fields, held.fields))
		return false;

	struct cpu_switches *cpu = BY_ID(&schedule->cpus, sample->cpu);
	struct switches_trial *trial = &schedule->trial;

	/* A sample with a longer period stands for switches that were left out. */
	held.after_gap =
		!cpu->followed || cpu->running != held.fields[PREV_PID] || sample->period > 1;
	trial->links += !held.after_gap;
	trial->breaks += held.after_gap && cpu->followed;
	trial->left_idle |= !held.fields[PREV_PID];
	cpu->followed = true;
	cpu->running = held.fields[NEXT_PID];
	if (trial->verdict != SWITCHES_ON_TRIAL) {
		pass_on(schedule, &held);
		return true;
	}
	*VECTOR_ADD(&schedule->held) = held;
	if (schedule->held.count == TRIAL_LENGTH)
		end_trial(schedule);
	return true;
}

void cpu_schedule_add_loss(struct cpu_schedule *schedule, const struct resolved *loss)
{
	for (size_t cpu = 0; cpu < schedule->cpus.count; cpu++) {
		if (loss->cpu == cpu || loss->cpu == UNKNOWN_CPU)
			schedule->cpus.items[cpu].followed = false;
	}
}

void cpu_schedule_end_input(struct cpu_schedule *schedule)
{
	/* Perfetto lets a CPU's last thread run to the end of the trace. */
	bool runs_on = schedule->context->input_count <= 1 && schedule->trial.left_idle;

	if (schedule->held.count)
		end_trial(schedule);
	for (size_t i = 0; i < schedule->cpus.count; i++)
		flush_cpu(schedule, &schedule->cpus.items[i],
			  !runs_on || !schedule->cpus.items[i].followed);
	schedule->cpus.count = schedule->wakings.count = 0;
	schedule->trial = (struct switches_trial){ 0 };
}

void cpu_schedule_free(struct cpu_schedule *schedule)
{
	string_pool_free(&schedule->names);
	free(schedule->cpus.items);
	free(schedule->held.items);
	free(schedule->wakings.items);
}

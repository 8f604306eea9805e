#include "host/resolve/stages/sched/sched_events.h"

#include "host/resolve/model/delay.h"
#include "host/resolve/stages/tracepoints/tracepoint_format.h"

#define STATE_DEAD 0x70
#define STATE_PARKED 0x40 /* since Linux 4.14; before, it was one more of those */

enum role_of_field {
	TID,
	PRIORITY,
	COMM,
	NUMBER, /* of a CPU, an interrupt or a softirq; a state; or an address */
	PREVIOUS_TID,
	PREVIOUS_PRIORITY,
	PREVIOUS_COMM,
	FIELD_ROLES
};

struct sched_layout {
	enum sched_event_kind kind;
	struct tracepoint_format *format;
	const struct tracepoint_field *fields[FIELD_ROLES];
	const char *vector; /* the name of one of x86's own interrupts */
};

static const struct {
	const char *name;
	enum sched_event_kind kind;
	const char *fields[FIELD_ROLES];
} known[] = {
	{ "sched_switch",
	  SCHED_SWITCH,
	  { "next_pid", "next_prio", "next_comm", "prev_state", "prev_pid", "prev_prio",
	    "prev_comm" } },
	{ "sched_waking", SCHED_WAKING, { "pid", "prio", "comm", "target_cpu" } },
	{ "sched_wakeup", SCHED_WAKING, { "pid", "prio", "comm", "target_cpu" } },
	{ "sched_wakeup_new", SCHED_WAKING, { "pid", "prio", "comm", "target_cpu" } },
	{ "sched_migrate_task", SCHED_MIGRATION, { "pid", "prio", "comm", "dest_cpu" } },
	{ "irq_handler_entry", SCHED_IRQ_ENTRY, { [COMM] = "name", [NUMBER] = "irq" } },
	{ "irq_handler_exit", SCHED_IRQ_EXIT, { [NUMBER] = "irq" } },
	{ "hrtimer_expire_entry", SCHED_TIMER, { [NUMBER] = "function" } },
	{ "softirq_entry", SCHED_SOFTIRQ_ENTRY, { [NUMBER] = "vec" } },
	{ "softirq_exit", SCHED_SOFTIRQ_EXIT, { [NUMBER] = "vec" } },
};

/* A perf.data may add modifiers to a name. */
static bool is_called(const struct stream_event *event, const char *name)
{
	const char *rest = text_after(event->name, name);

	return rest && (!*rest || *rest == ':' || *rest == '/');
}

bool sched_reader_is_active(struct sched_reader *reader)
{
	const struct catalog *catalog = reader->host->catalog;

	for (; reader->known_events < catalog->events.count; reader->known_events++) {
		const struct stream_event *event = catalog->events.items[reader->known_events];

		if (!event)
			continue;
		reader->has_role |= (event->roles & ROLE_SCHED) != 0;
		reader->has_locks |= (event->roles & ROLE_LOCKS) != 0;
		if (!(event->roles & ROLE_SAMPLED))
			continue;
		reader->has_switches |= is_called(event, "sched:sched_switch");
		reader->has_wakings |= is_called(event, "sched:sched_waking");
		reader->has_wakeups |= is_called(event, "sched:sched_wakeup");
	}
	return reader->has_role ||
	       ((reader->host->needs & NEEDS_ANY_DELAYS) && reader->has_switches &&
		(reader->has_wakings || reader->has_wakeups));
}

static void classify_vector(struct sched_reader *reader, struct sched_layout *layout)
{
	const char *name = layout->format->name;
	bool is_entry = text_ends_with(name, "_entry");
	char vector[64];

	if (!is_entry && !text_ends_with(name, "_exit"))
		return;
	text_copy_part(vector, sizeof(vector), name, (size_t)(strrchr(name, '_') - name));
	layout->kind = is_entry ? SCHED_IRQ_ENTRY : SCHED_IRQ_EXIT;
	layout->vector = stage_keep_text(reader->host, vector);
}

static void classify_tracepoint(struct sched_reader *reader, struct sched_layout *layout)
{
	const struct tracepoint_format *format = layout->format;

	if (!format->name || (reader->has_wakings && text_equal(format->name, "sched_wakeup")))
		return;
	if (format->system && text_equal(format->system, "irq_vectors"))
		classify_vector(reader, layout);
	for (size_t i = 0; i < COUNT_OF(known); i++) {
		if (!text_equal(format->name, known[i].name))
			continue;
		layout->kind = known[i].kind;
		for (size_t role = 0; role < FIELD_ROLES; role++) {
			if (known[i].fields[role])
				layout->fields[role] =
					tracepoint_field_find(format, known[i].fields[role]);
		}
	}
}

static bool samples_cpu_time(const struct stream_event *event)
{
	return event_is_clock(event) || (event->attr.type == PERF_TYPE_HARDWARE &&
					 (uint32_t)event->attr.config == PERF_COUNT_HW_CPU_CYCLES);
}

static struct sched_layout *load(struct sched_reader *reader, const struct stream_event *event)
{
	struct sched_layout *layout = HEAP_NEW(struct sched_layout);
	bool counts = event->roles & (reader->has_role ? ROLE_SCHED : ROLE_SAMPLED);

	if (samples_cpu_time(event))
		layout->kind = SCHED_WITNESS;
	else if (counts && (layout->format = tracepoint_format_load(reader->host->catalog, event)))
		classify_tracepoint(reader, layout);
	else if (is_called(event, "context-switches") || is_called(event, "sched:sched_switch"))
		layout->kind = SCHED_SWITCH_STACK;
	return layout;
}

static struct named_party read_party(const struct tracepoint_field *const *fields, struct bytes raw)
{
	int priority = (int)tracepoint_number(fields[PRIORITY], raw);

	if (priority < DEADLINE_PRIORITY || priority > UNKNOWN_PRIORITY)
		priority = UNKNOWN_PRIORITY;
	return (struct named_party){ (uint32_t)tracepoint_number(fields[TID], raw), priority,
				     tracepoint_value(fields[COMM], raw).bytes };
}

/* Only an entry has the name, and --sched stores one entry of each. */
static const char *name_irq(struct sched_reader *reader, uint32_t number, struct bytes name)
{
	const char *known_name = map_get(&reader->irq_names, number, 0).pointer;
	char text[96];

	if (known_name && !name.size)
		return known_name;
	if (name.size)
		text_copy_part(text, sizeof(text), (const char *)name.data, name.size);
	else
		text_format(text, sizeof(text), "irq %u", number);
	known_name = stage_keep_text(reader->host, text);
	map_slot(&reader->irq_names, number, 0)->pointer = (void *)known_name;
	return known_name;
}

/* These have had the same numbers since Linux 2.6.32. */
static const char *name_softirq(uint32_t number)
{
	static const char *const names[] = { "HI",	 "TIMER",   "NET_TX", "NET_RX",	 "BLOCK",
					     "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU" };

	return number < COUNT_OF(names) ? names[number] : "softirq";
}

bool sched_reader_read(struct sched_reader *reader, const struct resolved *resolved,
		       struct sched_event *event)
{
	const struct sample *sample = resolved->sample;

	if (resolved->type != RESOLVED_SAMPLE || !sample || !resolved->event ||
	    resolved->cpu >= MOST_SCHED_CPUS)
		return false;

	union map_value *slot = map_slot(&reader->layouts, resolved->event->index, 0);

	if (!slot->pointer)
		slot->pointer = load(reader, resolved->event);

	const struct sched_layout *layout = slot->pointer;
	struct bytes raw = sample->raw;
	uint32_t number = (uint32_t)tracepoint_number(layout->fields[NUMBER], raw);

	if (!layout->kind)
		return false;
	*event = (struct sched_event){
		.kind = layout->kind,
		.context = raw.size > FLAGS_OFFSET ? raw.data[FLAGS_OFFSET] & IN_INTERRUPT : 0,
		.party = read_party(layout->fields, raw),
		.previous = read_party(layout->fields + PREVIOUS_TID, raw),
		.sleeps = number & STATE_NOT_READY,
		.exits = (number & STATE_DEAD) &&
			 ((number & STATE_DEAD) != STATE_PARKED || resolved->thread->end_time),
		.target_cpu = number < MOST_SCHED_CPUS ? number : resolved->cpu,
	};
	if (resolved->event->roles & ROLE_SCHED) {
		event->marks = sample->cpu_reserved;
		event->weight = sample->type & PERF_SAMPLE_WEIGHT ? sample->weight : 0;
		event->address = sample->type & PERF_SAMPLE_ADDR ? sample->address : 0;
		event->sleeps |= (event->marks & SCHED_YIELDS) != 0;
	}
	if (layout->kind == SCHED_IRQ_ENTRY || layout->kind == SCHED_IRQ_EXIT)
		event->name = layout->vector ? layout->vector
					     : name_irq(reader, number, event->party.comm);
	if (layout->kind == SCHED_TIMER) {
		event->party = (struct named_party){ .tid = (uint32_t)event->address,
						     .priority = DEADLINE_PRIORITY };
		event->target_cpu = resolved->cpu;
		event->address = tracepoint_number(layout->fields[NUMBER], raw);
	}
	if (layout->kind == SCHED_SOFTIRQ_EXIT)
		event->name = name_softirq(number);
	return true;
}

static void free_layout(void *value)
{
	struct sched_layout *layout = value;

	tracepoint_format_free(layout->format);
	free(layout);
}

void sched_reader_free(struct sched_reader *reader)
{
	map_free_values(&reader->layouts, free_layout);
	map_free(&reader->irq_names);
}

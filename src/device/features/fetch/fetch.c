/*
 * Gives each sample its values, which a probe or a program read or the sample itself holds, and
 * takes away all else that came with them.
 */
#include "device/features/fetch/fetch.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "device/features/fetch/origins.h"
#include "device/features/fetch/probe_data.h"
#include "device/kernel/bpf/bpf.h"
#include "device/kernel/fetch/filter.h"
#include "device/kernel/tracepoints/traced.h"

#define MOST_RAW_DATA 8192 /* PERF_MAX_TRACE_SIZE */

/* A program's value, waiting for its sample. */
struct held_value {
	uint32_t tid;
	bool filled;
	struct fetched_value value;
};

struct fetch_state {
	const struct fetch_setup *setup; /* or NULL */
	uint64_t registers[2][64];	 /* the user's, and those at the interrupt */
	uint8_t raw[MOST_RAW_DATA + FETCH_MAX_ITEMS * (2 + FETCH_MAX_SIZE) + 16];
	struct held_value slots[]; /* slot_count for each CPU */
};

static bool wanted(const void *settings, const struct event_plan *plan)
{
	const struct event_arguments *arguments = settings;
	bool any = false;

	for (size_t i = 0; i < arguments->count; i++)
		any |= arguments->items[i].fetches[0] != NULL;
	for (size_t i = 0; i < plan->events.count; i++)
		any |= plan->events.events[i].fetches != NULL;
	return any;
}

static const struct fetch_setup *setup_of(const struct event_plan *plan)
{
	const struct event_spec *output = fetch_output_event(plan);

	return output ? output->provider_data : NULL;
}

static struct feature_memory more_memory(const void *settings, const struct event_plan *plan)
{
	const struct fetch_setup *setup = setup_of(plan);
	size_t slots = setup ? cpu_set_end(&plan->target.cpus) * setup->slot_count : 0;

	(void)settings;
	return (struct feature_memory){ .state = slots * sizeof(struct held_value) };
}

static int start(const struct feature_use *use, struct event_plan *plan, struct drain *drain,
		 struct error *err)
{
	(void)drain, (void)err;
	((struct fetch_state *)use->state)->setup = setup_of(plan);
	return 0;
}

static void describe(void *state, struct drain *drain)
{
	(void)state;
	fetch_plans_describe(&drain_plan(drain)->events, false, drain_sink(drain),
			     drain_buffer(drain));
}

static int attach(const struct event_plan *plan, const struct counter *counter, struct error *err)
{
	const struct event_spec *spec = &plan->events.events[counter->event];
	uint32_t cpu = counter->cpu;
	bool attached = true;

	if (spec->roles == ROLE_FETCH) {
		attached = bpf_element(BPF_MAP_UPDATE_ELEM, setup_of(plan)->maps.outputs, &cpu,
				       &counter->fd);
	} else if (spec->fetches && spec->fetches->program && spec->tracepoint[0]) {
		/* A tracepoint's program belongs to all its events, and is taken only once. */
		if (!spec->fetches->holder)
			spec->fetches->holder = traced_hold_program(spec, spec->fetches->program);
		attached = spec->fetches->holder > 0;
	} else if (spec->fetches && spec->fetches->program) {
		attached = !ioctl(counter->fd, PERF_EVENT_IOC_SET_BPF, spec->fetches->program);
	}
	return attached ? 0 : fail_errno(err, errno, "cannot attach BPF to %s", spec->name);
}

static bool see_record(void *context, struct drain *drain, const struct perf_event_header *record)
{
	const struct fetch_state *state = context;

	(void)drain;
	if (state->setup)
		origins_see(state->setup, record);
	return true;
}

static struct held_value *slot_at(struct fetch_state *state, const struct sample *sample,
				  size_t index)
{
	return &state->slots[sample->cpu * state->setup->slot_count + index];
}

static void hold_value(struct fetch_state *state, const struct sample *sample)
{
	struct cursor in = cursor_over(sample->raw.data, sample->raw.size);
	struct held_value *slot = slot_at(state, sample, cursor_u32(&in));

	slot->tid = sample->tid;
	slot->filled = true;
	memcpy(&slot->value, sample->raw.data, min_u64(sample->raw.size, sizeof(slot->value)));
}

/* Each of these gives the bytes from the value's first on, or none if it cannot be read. */

static struct bytes held_value(struct fetch_state *state, const struct fetch *fetch,
			       const struct sample *sample, size_t index)
{
	struct held_value *slot = slot_at(state, sample, index);
	bool good = slot->filled && slot->tid == sample->tid && slot->value.status >= 0 &&
		    (fetch->root != ROOT_GLOBAL ||
		     origins_confirm(state->setup, &fetch->file, sample->pid, slot->value.origin));

	slot->filled = false;
	return (struct bytes){ slot->value.bytes, good ? sizeof(slot->value.bytes) : 0 };
}

static struct bytes value_at_stop(const struct sample *sample, size_t index)
{
	const struct fetched_value *value = (const struct fetched_value *)sample->raw.data + index;

	return (struct bytes){ value->bytes, (size_t)value->status };
}

static struct bytes value_in_sample(const struct fetch_plan *plan, const struct fetch *fetch,
				    const struct sample *sample, uint64_t *word)
{
	const struct sample_registers *registers =
		fetch->in_kernel ? &sample->interrupt : &sample->user;
	struct bytes value = { (const uint8_t *)word, sizeof(*word) };
	uint64_t stack = 0;

	if (fetch->root == ROOT_GLOBAL || !fetch_root_in(fetch, registers, word) ||
	    (fetch->depth && !sample_register(&sample->user, plan->arch->sp, &stack)))
		return (struct bytes){ 0 };
	if (NATIVE_BIG_ENDIAN) {
		value.size = min_size(fetch->depth ? plan->arch->word_size : fetch->item.size,
				      value.size);
		value.data += LOW_BYTES_AT(value.size);
	}
	for (unsigned level = 0; level < fetch->depth; level++) {
		struct cursor dump = cursor_over(sample->stack.data, sample->stack.size);

		if (value.size < plan->arch->word_size)
			return (struct bytes){ 0 };

		uint64_t address =
			number_load(value.data, plan->arch->word_size, NATIVE_BIG_ENDIAN);

		cursor_take(&dump, address + (uint64_t)fetch->offsets[level] - stack);
		value = cursor_rest(&dump);
	}
	return value;
}

/* Cuts such bytes down to the value. A bit field is moved to `word`, and to its lowest bits. */
static struct bytes exact_value(const struct fetch_item *item, struct bytes value, uint64_t *word)
{
	size_t size = item->size;

	if (item->kind == FETCH_STRING && value.size)
		size = strnlen((const char *)value.data, min_u64(value.size, size - 1));
	if (value.size < size + (item->kind == FETCH_STRING))
		return (struct bytes){ 0 };
	if (!item->width)
		return (struct bytes){ value.data, size };
	*word = number_load(value.data, size, NATIVE_BIG_ENDIAN)
			<< (64 - item->shift - item->width) >>
		(64 - item->width);
	return (struct bytes){ (const uint8_t *)word + LOW_BYTES_AT(size), size };
}

/* A sample's values, by their items. One that is null, or is not in samples, has no data. */
struct sample_values {
	struct bytes bytes[FETCH_MAX_ITEMS];
	uint64_t words[FETCH_MAX_ITEMS]; /* room for those that are computed */
};

static void read_values(struct fetch_state *state, const struct fetch_plan *plan,
			const struct sample *sample, struct sample_values *values)
{
	size_t slot = plan->first_slot;
	/* In the kernel, an old kernel's program takes the kernel's registers for the program's. */
	bool misled = !plan->task_state && !plan->in_kernel &&
		      (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;

	for (size_t i = 0; i < plan->count; i++) {
		const struct fetch *fetch = &plan->items[i];
		struct bytes value = { 0 };

		if (fetch->item.source == SOURCE_PROBE) {
			value = probe_data_value(plan, fetch, sample->raw);
		} else if (fetch->item.source == SOURCE_APPENDED) {
			if (plan->program && fetch->depth)
				value = held_value(state, fetch, sample, slot++);
			else if (plan->at_stop && fetch->depth && sample->raw.size)
				value = value_at_stop(sample, slot++);
			if (!value.size || (misled && (fetch->base || fetch->index)))
				value = value_in_sample(plan, fetch, sample, &values->words[i]);
			value = exact_value(&fetch->item, value, &values->words[i]);
		}
		values->bytes[i] = value;
	}
}

static void store_values(struct fetch_state *state, const struct fetch_plan *plan,
			 const struct bytes *values, struct sample *sample)
{
	struct builder out = builder_over(state->raw, sizeof(state->raw));

	if (plan->place != AT_SAMPLE)
		probe_data_build(&out, plan, sample->raw, values);
	else if (!plan->at_stop)
		builder_put(&out, sample->raw.data, sample->raw.size);

	size_t first = out.size;

	for (size_t i = 0; i < plan->count; i++) {
		if (plan->items[i].item.source != SOURCE_APPENDED)
			continue;
		builder_u16(&out, values[i].data ? (uint16_t)values[i].size : FETCH_FAILED);
		builder_put(&out, values[i].data, values[i].size);
	}
	if (out.size > first) {
		builder_align(&out, 8);
		builder_u32(&out, (uint32_t)first);
	}
	/* With the 4 bytes of its size, raw data fills whole words. */
	builder_zeros(&out, (4 - out.size) % 8);
	sample->raw = (struct bytes){ out.data, out.size };
}

/* A sample has all the registers of its event or none, so some can only be set to zero. */
static void drop_registers(struct sample_registers *registers, uint64_t dropped, uint64_t *room)
{
	const uint64_t *from = registers->values;

	if (!dropped)
		return;
	registers->values = room;
	for (uint64_t mask = registers->mask; mask; mask &= mask - 1, from++)
		*room++ = mask & -mask & dropped ? 0 : *from;
	if (registers->mask == dropped)
		*registers = (struct sample_registers){ 0 };
}

static bool complete_sample(struct fetch_state *state, const struct event_spec *spec,
			    struct sample *sample)
{
	const struct fetch_plan *plan = spec->fetches;
	struct sample_values values;

	/* --scrub has the raw data left out. */
	if (sample->raw.size >= plan->raw.end) {
		read_values(state, plan, sample, &values);
		if (!fetch_filter_passes(spec, values.bytes))
			return false;
		store_values(state, plan, values.bytes, sample);
	}
	drop_registers(&sample->user, plan->borrowed_user_registers, state->registers[0]);
	drop_registers(&sample->interrupt, plan->borrowed_interrupt_registers, state->registers[1]);
	if (plan->borrows_dump)
		sample->stack_room = sample->stack.size = 0;
	return true;
}

static bool see_sample(void *state, struct drain *drain, uint32_t event, struct sample *sample)
{
	const struct event_spec *spec = &drain_plan(drain)->events.events[event];

	if (spec->roles != ROLE_FETCH)
		return !spec->fetches || complete_sample(state, spec, sample);
	hold_value(state, sample);
	return false;
}

static void release(const struct feature_use *use, const struct event_plan *plan)
{
	(void)use;
	for (size_t i = 0; i < plan->events.count; i++) {
		const struct event_spec *spec = &plan->events.events[i];

		if (spec->roles == ROLE_FETCH)
			fetch_setup_free(spec->provider_data);
		if (spec->fetches && spec->fetches->at_stop)
			free(spec->provider_data);
		if (spec->fetches && spec->fetches->program)
			close(spec->fetches->program);
		if (spec->fetches && spec->fetches->holder)
			close(spec->fetches->holder);
	}
}

static int parse_fetch(void *field, const char *text, struct error *err)
{
	struct event_arguments *arguments = field;
	struct event_argument *argument =
		arguments->count ? &arguments->items[arguments->count - 1] : &arguments->shared;

	for (size_t i = 0; i < MAX_FETCHES; i++) {
		if (!argument->fetches[i]) {
			argument->fetches[i] = text;
			return 0;
		}
	}
	return fail_usage(err, "more than %d for one event\nfetch fewer values", MAX_FETCHES);
}

const struct option_spec fetch_options[] = {
	{ "fetch", 0, "NAME=EXPR[:TYPE]", parse_fetch, 0,
	  "read a value at each sample of the -e before it, or of all if it comes first" },
	{ 0 },
};

PACKED_FEATURE(fetch, .wanted = wanted) = {
	.add_events = fetch_add_events,
	.adjust_events = fetch_adjust_events,
	.memory.state = sizeof(struct fetch_state),
	.more_memory = more_memory,
	.attach = attach,
	.start = start,
	.describe = describe,
	.see_record = see_record,
	.see_sample = see_sample,
	.release = release,
};

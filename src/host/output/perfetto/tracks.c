#include "host/output/perfetto/tracks.h"

#include "host/output/boot/kernel_steps.h"
#include "host/output/common/by_id.h"
#include "host/output/common/details.h"
#include "host/output/common/labels.h"

static const char *const track_names[TRACK_KIND_COUNT] = {
	[TRACK_OF_SYSCALLS] = "system calls",
	[TRACK_OF_LOCKS] = "locks",
	[TRACK_OF_OFF_CPU] = "off CPU",
	[TRACK_OF_EVENTS] = "events",
	[TRACK_OF_DELAYS] = "delays",
	[TRACK_OF_WAKEUPS] = "wake-ups",
	[TRACK_OF_MACHINE] = "markers",
	[TRACK_OF_RUNS] = "on CPU",
	[TRACK_OF_SLEEP_TOTALS] = "off CPU, totals by stack",
};

void tracks_free(struct tracks *tracks)
{
	sequence_destroy(tracks->sequence);
	free(tracks->threads.items);
	free(tracks->lane_ends.items);
}

static uint64_t track_uuid(uint64_t number, enum track_kind kind)
{
	return number * TRACK_KIND_COUNT + kind + 1;
}

static void describe_task(struct protobuf *out, const struct thread *thread, bool as_process)
{
	struct label_buffer label;
	size_t task = protobuf_begin(out, as_process ? TRACK_PROCESS : TRACK_THREAD);

	protobuf_number(out, as_process ? PROCESS_PID : THREAD_PID, (uint64_t)(int32_t)thread->pid);
	if (!as_process)
		protobuf_number(out, THREAD_TID, (uint64_t)(int32_t)thread->tid);
	protobuf_text(out, as_process ? PROCESS_NAME : THREAD_NAME, thread_label(thread, &label));
	protobuf_end(out, task);
}

static void describe(struct tracks *tracks, const struct thread *thread, uint64_t number,
		     enum track_kind kind, uint64_t time)
{
	struct protobuf *out = sequence_begin_packet(tracks->sequence, time);
	size_t descriptor = protobuf_begin(out, PACKET_TRACK_DESCRIPTOR);

	protobuf_number(out, TRACK_UUID, track_uuid(number, kind));
	if (!track_names[kind]) {
		describe_task(out, thread, kind == TRACK_OF_PROCESS);
	} else {
		protobuf_text(out, TRACK_NAME, track_names[kind]);
		if (thread)
			protobuf_number(out, TRACK_PARENT, track_uuid(number, TRACK_OF_THREAD));
	}
	protobuf_end(out, descriptor);
	sequence_end_packet(tracks->sequence);
}

static void keep_described(struct tracks *tracks, const struct thread *thread, enum track_kind kind,
			   uint64_t time)
{
	struct described_thread *described = BY_ID(&tracks->threads, thread->id);
	const char **name = kind == TRACK_OF_PROCESS ? &described->process_name : &described->name;

	if (described->kinds & bit(kind) && *name == thread->comm)
		return;
	described->kinds |= bit(kind);
	*name = thread->comm;
	describe(tracks, thread, thread->id, kind, time);
}

uint64_t tracks_of_thread(struct tracks *tracks, const struct thread *thread, enum track_kind kind,
			  uint64_t time)
{
	keep_described(tracks, thread->process, TRACK_OF_PROCESS, time);
	keep_described(tracks, thread, TRACK_OF_THREAD, time);
	if (track_names[kind])
		keep_described(tracks, thread, kind, time);
	return track_uuid(kind == TRACK_OF_PROCESS ? thread->process->id : thread->id, kind);
}

uint64_t tracks_of_machine(struct tracks *tracks, uint64_t start, uint64_t end)
{
	size_t lane = 0;

	while (lane < tracks->lane_ends.count && tracks->lane_ends.items[lane] > start)
		lane++;
	if (lane == tracks->lane_ends.count)
		describe(tracks, NULL, lane, TRACK_OF_MACHINE, start);
	*BY_ID(&tracks->lane_ends, lane) = end;
	return track_uuid(lane, TRACK_OF_MACHINE);
}

/* An address goes as text, since the viewer is a 32-bit program that cuts pointers short. */
static void annotate(struct protobuf *out, const struct value *value)
{
	struct label_buffer label;
	size_t annotation = protobuf_begin(out, EVENT_ANNOTATION);

	protobuf_text(out, ANNOTATION_NAME, value->name);
	if (value->type == VALUE_UNSIGNED)
		protobuf_number(out, ANNOTATION_UNSIGNED, value->number);
	else if (value->type == VALUE_SIGNED)
		protobuf_number(out, ANNOTATION_SIGNED, value->number);
	else
		protobuf_text(out, ANNOTATION_TEXT, value_label(value, &label));
	protobuf_end(out, annotation);
}

static void declare_field(struct protobuf *out, const char *name, unsigned number, unsigned type)
{
	size_t field = protobuf_begin(out, FILE_EXTENSION);

	protobuf_text(out, FIELD_NAME, name);
	protobuf_text(out, FIELD_EXTENDEE, ".perfetto.protos.TrackEvent");
	protobuf_number(out, FIELD_NUMBER, number);
	protobuf_number(out, FIELD_TYPE, type);
	protobuf_end(out, field);
}

/*
 * A Perfetto from before slices had stacks counts those fields as errors, unless the trace declares
 * them as extensions. A later one keeps its own declarations, since the types agree.
 */
static void declare_stack_fields(struct tracks *tracks, uint64_t time)
{
	struct protobuf *out = sequence_begin_packet(tracks->sequence, time);
	size_t extensions = protobuf_begin(out, PACKET_EXTENSIONS);
	size_t files = protobuf_begin(out, EXTENSIONS_FILES);
	size_t file = protobuf_begin(out, FILES_FILE);

	protobuf_text(out, FILE_NAME, "perflet.proto");
	protobuf_text(out, FILE_PACKAGE, "perflet");
	declare_field(out, "callstack_iid", EVENT_CALLSTACK, FIELD_TYPE_UINT64);
	declare_field(out, "callstack_weight", EVENT_CALLSTACK_WEIGHT, FIELD_TYPE_DOUBLE);
	protobuf_end(out, file);
	protobuf_end(out, files);
	protobuf_end(out, extensions);
	sequence_end_packet(tracks->sequence);
	tracks->stacks_declared = true;
}

/* A sample's stack is in its own packet. */
static bool shows_stack(const struct resolved *item)
{
	return item && item->type != RESOLVED_SAMPLE && item->stack.count;
}

static void put_details(struct sequence *sequence, const struct resolved *item)
{
	struct protobuf *out = &sequence->packet;
	struct details details;

	details_collect(item, &details);
	for (size_t i = 0; i < details.count; i++)
		annotate(out, &details.items[i]);
	if (!shows_stack(item))
		return;

	uint64_t stack = sequence_stack(sequence, &item->stack);
	size_t annotation = protobuf_begin(out, EVENT_ANNOTATION);

	/* Every version shows the text. Later ones also draw a flame graph of selected slices. */
	protobuf_text(out, ANNOTATION_NAME, "stack");
	protobuf_number(out, ANNOTATION_TEXT_ID,
			sequence_stack_text(sequence, &item->stack, stack));
	protobuf_end(out, annotation);
	protobuf_number(out, EVENT_CALLSTACK, stack);
	protobuf_double(out, EVENT_CALLSTACK_WEIGHT, (double)item->duration);
}

/* Returns what end_event() takes. */
static size_t begin_event(struct tracks *tracks, uint64_t track, enum track_event_type type,
			  uint64_t time, const char *name)
{
	struct protobuf *out = sequence_begin_packet(tracks->sequence, time);
	size_t event = protobuf_begin(out, PACKET_TRACK_EVENT);

	protobuf_number(out, EVENT_TYPE, type);
	protobuf_number(out, EVENT_TRACK, track);
	if (name)
		protobuf_number(out, EVENT_NAME_ID, sequence_event_name(tracks->sequence, name));
	return event;
}

static void end_event(struct tracks *tracks, size_t event)
{
	protobuf_end(&tracks->sequence->packet, event);
	sequence_end_packet(tracks->sequence);
}

void tracks_put(struct tracks *tracks, uint64_t track, enum track_event_type type, uint64_t time,
		const char *name, const struct resolved *item)
{
	if (shows_stack(item) && !tracks->stacks_declared)
		declare_stack_fields(tracks, time);

	size_t event = begin_event(tracks, track, type, time, name);

	if (item)
		put_details(tracks->sequence, item);
	end_event(tracks, event);
}

static void put_arrow_end(struct tracks *tracks, struct arrow_end end, unsigned field)
{
	size_t event = begin_event(tracks, end.track, INSTANT, end.time, end.name);

	protobuf_fixed64(&tracks->sequence->packet, field, tracks->arrow_count);
	end_event(tracks, event);
}

void tracks_put_arrow(struct tracks *tracks, struct arrow_end from, struct arrow_end to)
{
	tracks->arrow_count++;
	put_arrow_end(tracks, from, EVENT_FLOW);
	put_arrow_end(tracks, to, EVENT_FLOW_END);
}

void tracks_put_item(struct tracks *tracks, const struct resolved *item, enum track_kind kind)
{
	uint64_t start = details_start_time(item);
	bool instant = !item->duration && kind == TRACK_OF_EVENTS;
	uint64_t track = item->thread && item->type != RESOLVED_MARKER
				 ? tracks_of_thread(tracks, item->thread, kind, start)
				 : tracks_of_machine(tracks, start, item->time);

	const char *title = details_title(item);
	char step[256];
	bool probe;

	if (item->type == RESOLVED_MARKER && kernel_step_parse(title, step, sizeof(step), &probe))
		title = step;
	tracks_put(tracks, track, instant ? INSTANT : SLICE_BEGIN, start, title, item);
	if (!instant)
		tracks_put(tracks, track, SLICE_END, item->time, NULL, NULL);
}

uint64_t tracks_of_counter(struct tracks *tracks, unsigned number, const char *name, uint64_t time)
{
	struct protobuf *out = sequence_begin_packet(tracks->sequence, time);
	size_t descriptor = protobuf_begin(out, PACKET_TRACK_DESCRIPTOR);

	protobuf_number(out, TRACK_UUID, track_uuid(number, TRACK_OF_COUNTER));
	protobuf_text(out, TRACK_NAME, name);
	protobuf_end(out, protobuf_begin(out, TRACK_COUNTER));
	protobuf_end(out, descriptor);
	sequence_end_packet(tracks->sequence);
	return track_uuid(number, TRACK_OF_COUNTER);
}

void tracks_put_value(struct tracks *tracks, uint64_t track, uint64_t time, double value)
{
	size_t event = begin_event(tracks, track, COUNTER, time, NULL);

	protobuf_double(&tracks->sequence->packet, EVENT_COUNTER_VALUE, value);
	end_event(tracks, event);
}

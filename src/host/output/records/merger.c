#include "host/output/records/merger.h"

#include "base/text.h"
#include "base/units.h"
#include "host/input/perfdata/layout.h"
#include "read/off_cpu_event.h"
#include "read/trigger.h"

#define STREAM_ID_SHIFT 48
#define UNNAMED_ID bit(47) /* with the event's index, for records that had no id */

struct merger {
	struct sink sink;
	struct sink *next;
	const struct notifier *notifier;
	struct catalog merged;
	struct catalog input;
	uint32_t index_of[MAX_EVENTS]; /* an input's event in the merged stream */
	size_t earlier_events;	       /* how many the streams before this one had */
	uint64_t stream_number;
	bool big_endian; /* the first stream is */

	bool has_shift;
	uint64_t shift;
	uint64_t earlier_end;
	uint64_t newest;
	struct stream_trigger early_trigger; /* it comes before its time, so it waits for `shift` */

	struct record_buffer buffer;
	struct record_buffer scratch;
};

static int emit(struct merger *merger, const struct perf_event_header *record, struct error *err)
{
	if (record)
		catalog_see(&merger->merged, record);
	return sink_put(merger->next, record, err);
}

static uint64_t merged_time(struct merger *merger, uint64_t time)
{
	if (!time || time_marks_total(time))
		return time;
	if (!merger->has_shift && time <= merger->earlier_end) {
		/*
		 * The second's margin is for records of other CPUs that are older than this
		 * stream's first.
		 */
		merger->shift = merger->earlier_end + SECOND - time;
		notify(merger->notifier,
		       "recording %u does not begin after the one before it; its times were moved "
		       "%s later",
		       (unsigned)merger->stream_number + 1, format_duration(merger->shift).text);
	}
	merger->has_shift = true;
	merger->newest = max_u64(merger->newest, time + merger->shift);
	return time + merger->shift;
}

static uint64_t merged_id(const struct merger *merger, uint64_t id)
{
	return id + (merger->stream_number << STREAM_ID_SHIFT);
}

static uint64_t id_within(const struct merger *merger, const struct stream_event *event,
			  uint64_t id)
{
	bool known = id && catalog_event_by_id(&merger->input, id) == event;

	return merged_id(merger, known ? id : UNNAMED_ID | event->index);
}

static int put_ids(struct merger *merger, struct event_ids_record ids, struct error *err)
{
	uint64_t *merged = (void *)merger->scratch.bytes;

	for (uint32_t i = 0; i < ids.count; i++)
		merged[i] = merged_id(merger, ids.ids[i]);
	ids.index = merger->index_of[ids.index];
	ids.ids = merged;
	return emit(merger, event_ids_record_build(&merger->buffer, &ids), err);
}

static bool has_event(const struct catalog *catalog, uint32_t index)
{
	return index < catalog->events.count && catalog->events.items[index];
}

static bool is_same_event(const struct stream_event *earlier, const struct event_record *event,
			  const struct perf_event_attr *attr, bool leads)
{
	struct sample_layout layout = sample_layout_of(attr);

	return text_equal(earlier->name, event->name) && earlier->roles == event->roles &&
	       earlier->leader == (leads ? earlier->index : event->leader) &&
	       earlier->attr.type == attr->type && earlier->attr.config == attr->config &&
	       (attr->sample_type & PERF_SAMPLE_PERIOD ||
		earlier->attr.sample_period == attr->sample_period) &&
	       memcmp(&earlier->layout, &layout, offsetof(struct sample_layout, has_trailer)) == 0;
}

static int put_event(struct merger *merger, struct event_record event, struct error *err)
{
	struct perf_event_attr *attr = (void *)merger->scratch.bytes;
	uint64_t unnamed = UNNAMED_ID | event.index;
	struct event_ids_record ids = { .index = event.index, .count = 1, .ids = &unnamed };
	bool leads = event.leader >= event.index || !has_event(&merger->input, event.leader);
	uint32_t index = 0;

	memset(attr, 0, sizeof(*attr));
	memcpy(attr, event.attr.data, event.attr.size);
	attr->sample_type |= PERF_SAMPLE_IDENTIFIER;
	attr->sample_id_all = 1;
	event.attr.data = merger->scratch.bytes;
	event.leader = leads ? 0 : merger->index_of[event.leader];
	while (index < merger->earlier_events &&
	       !is_same_event(merger->merged.events.items[index], &event, attr, leads))
		index++;
	if (index == merger->earlier_events)
		index = (uint32_t)merger->merged.events.count;
	if (index == MAX_EVENTS)
		return fail(err, "the recordings have more than %d events between them",
			    MAX_EVENTS);

	merger->index_of[event.index] = index;
	event.index = index;
	event.leader = leads ? index : event.leader;
	if (index >= merger->earlier_events &&
	    emit(merger, event_record_build(&merger->buffer, &event), err))
		return -1;
	return put_ids(merger, ids, err);
}

static struct bytes merged_counts(struct merger *merger, uint64_t format, struct bytes read)
{
	uint64_t *words = memcpy(merger->scratch.bytes, read.data, read.size);
	size_t times = count_bits(
		format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	size_t step = format & PERF_FORMAT_LOST ? 3 : 2;

	for (size_t at = times + (format & PERF_FORMAT_GROUP ? 2 : 1); at < read.size / 8;
	     at += step)
		words[at] = merged_id(merger, words[at]);
	return (struct bytes){ merger->scratch.bytes, read.size };
}

static const struct sample_layout *merged_layout(const struct merger *merger,
						 const struct stream_event *event)
{
	return &merger->merged.events.items[merger->index_of[event->index]]->layout;
}

static int put_sample(struct merger *merger, const struct perf_event_header *record,
		      struct error *err)
{
	struct sample sample;
	const struct stream_event *event = catalog_parse_sample(&merger->input, record, &sample);

	if (!event) {
		struct loss_record loss = { merger->newest, 1, LOSS_MALFORMED, UINT32_MAX };

		return emit(merger, loss_record_build(&merger->buffer, &loss), err);
	}
	sample.id = sample.identifier =
		id_within(merger, event,
			  sample.type & PERF_SAMPLE_IDENTIFIER ? sample.identifier : sample.id);
	sample.time = merged_time(merger, sample.time);
	if (sample.read.size && event->layout.read_format & PERF_FORMAT_ID)
		sample.read = merged_counts(merger, event->layout.read_format, sample.read);
	/* A record of the largest size has no room for the id, but its dump can spare it. */
	if (record->size + sizeof(uint64_t) > RECORD_MAX_SIZE && sample.stack_room > 8 &&
	    !(sample.type & PERF_SAMPLE_IDENTIFIER)) {
		sample.stack_room -= 8;
		sample.stack.size = min_u64(sample.stack.size, sample.stack_room);
	}
	return emit(merger, sample_build(merged_layout(merger, event), &sample, &merger->buffer),
		    err);
}

/* Which word of a record's body is a time, or -1. */
static int time_word(uint32_t type)
{
	switch (type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return 2;
	case RECORD_OUTER_STACK:
		return 1;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
	case RECORD_NAME:
	case RECORD_CLOCK:
	case RECORD_LOSS:
	case RECORD_TRIGGER:
		return 0;
	default:
		return -1;
	}
}

static struct builder copy_body(struct merger *merger, const struct perf_event_header *record,
				size_t trailer)
{
	struct cursor in = record_body(record);
	struct bytes body = cursor_bytes(&in, in.left - trailer);
	struct builder out = record_begin(&merger->buffer, record->type, record->misc);
	uint64_t *words = (void *)(out.data + out.size);
	int time = time_word(record->type);

	builder_put(&out, body.data, body.size);
	if (time >= 0 && (size_t)time < body.size / 8)
		words[time] = merged_time(merger, words[time]);
	if (record->type == PERF_RECORD_LOST && body.size >= 8)
		words[0] = merged_id(merger, words[0]);
	return out;
}

static int put_kernel_record(struct merger *merger, const struct perf_event_header *record,
			     struct error *err)
{
	const struct stream_event *event = catalog_event_of(&merger->input, record);
	struct record_origin origin;

	if (!event || !record_origin_parse(&event->layout, record, &origin))
		return 0;
	origin.time = merged_time(merger, origin.time);
	origin.id = id_within(merger, event, origin.id);
	struct builder out = copy_body(merger, record, trailer_size(&event->layout));

	trailer_build(&out, merged_layout(merger, event), &origin);
	return emit(merger, record_finish(&out), err);
}

static uint64_t merged_blob_key(const struct merger *merger, uint32_t kind, uint64_t key)
{
	return kind == BLOB_FETCH_LAYOUT && key < MAX_EVENTS ? merger->index_of[key] : key;
}

static int put_blob(struct merger *merger, struct blob_record blob, struct error *err)
{
	blob.key = merged_blob_key(merger, blob.kind, blob.key);
	/* perf's features speak of the first machine, and its groups of the events as they were. */
	if (blob.kind == BLOB_PERF_FEATURE &&
	    (merger->stream_number || blob.key == FEATURE_GROUP_DESC))
		return 0;
	return emit(merger, blob_record_build(&merger->buffer, &blob), err);
}

static int fail_to_share(const char *machine, const char *other, struct error *err)
{
	return fail(err,
		    "recordings from %s and %s cannot share one file\n"
		    "export them one by one, or merge them as pprof or folded",
		    machine, other);
}

static int put_property(struct merger *merger, const struct perf_event_header *record,
			struct error *err)
{
	const struct arch *earlier = merger->merged.arch;
	struct property_record property;

	if (earlier && merger->input.arch && merger->input.arch != earlier)
		return fail_to_share(earlier->name, merger->input.arch->name, err);
	if (!property_record_parse(record, &property))
		return 0;
	/*
	 * The merged stream cannot claim to be scrubbed, since that is known of the later inputs
	 * only after its start is written. It lacks stack data as soon as one input does.
	 */
	if (text_equal(property.key, PROPERTY_SCRUBBED) ||
	    text_equal(property.key, PROPERTY_STACK_DATA)) {
		property = (struct property_record){ PROPERTY_STACK_DATA, "no" };
		return catalog_has_stack_data(&merger->input)
			       ? 0
			       : emit(merger, property_record_build(&merger->buffer, &property),
				      err);
	}
	if (merger->stream_number && catalog_property(&merger->merged, property.key))
		return 0;
	return emit(merger, record, err);
}

static int put_early_trigger(struct merger *merger, struct error *err)
{
	struct trigger_record trigger = merger->early_trigger.record;

	if (!trigger.event)
		return 0;
	merger->early_trigger.record = (struct trigger_record){ 0 };
	trigger.time = merged_time(merger, trigger.time);
	return emit(merger, trigger_record_build(&merger->buffer, &trigger), err);
}

static int merger_put(struct sink *sink, const struct perf_event_header *record, struct error *err)
{
	struct merger *merger = CONTAINER_OF(sink, struct merger, sink);
	struct event_record event;
	struct event_ids_record ids;
	struct blob_record blob;

	if (!merger->has_shift && trigger_see(&merger->early_trigger, record))
		return 0;
	if (merger->has_shift && put_early_trigger(merger, err))
		return -1;
	if (record->type == RECORD_EVENT &&
	    (!event_record_parse(record, &event) || has_event(&merger->input, event.index)))
		return 0;
	catalog_see(&merger->input, record);

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		return put_sample(merger, record, err);
	case RECORD_EVENT:
		return put_event(merger, event, err);
	case RECORD_EVENT_IDS:
		return event_ids_record_parse(record, &ids) && has_event(&merger->input, ids.index)
			       ? put_ids(merger, ids, err)
			       : 0;
	case RECORD_BLOB:
		return blob_record_parse(record, &blob) ? put_blob(merger, blob, err) : 0;
	case RECORD_PROPERTY:
		return put_property(merger, record, err);
	case RECORD_AUX_DATA:
		return fail(err,
			    "a recording with a hardware trace cannot share a file with others\n"
			    "export it alone");
	default:
		break;
	}
	if (record->type < RECORD_FIRST_SYNTHETIC)
		return put_kernel_record(merger, record, err);
	/* perf's own records list the CPUs, threads and ids of one run. */
	if (record->type < RECORD_FIRST_OWN && record->type != RECORD_ROUND)
		return 0;
	struct builder out = copy_body(merger, record, 0);

	return emit(merger, record_finish(&out), err);
}

/*
 * Samples are decoded by their tracepoint formats and fetch layouts, and a file has room for one of
 * each for an event. So the inputs must agree on them.
 */
static int check_layouts(const struct merger *merger, struct error *err)
{
	for (size_t i = 0; i < merger->input.blobs.count; i++) {
		const struct stream_blob *own = merger->input.blobs.items[i];

		if (!own->complete ||
		    (own->kind != BLOB_TRACE_FORMAT && own->kind != BLOB_FETCH_LAYOUT))
			continue;
		uint64_t key = merged_blob_key(merger, own->kind, own->key);

		for (size_t j = 0; j < merger->merged.blobs.count; j++) {
			const struct stream_blob *used = merger->merged.blobs.items[j];

			if (used->kind == own->kind && used->key == key &&
			    (used->data.count != own->data.count ||
			     memcmp(used->data.items, own->data.items, own->data.count) != 0))
				return fail(err,
					    "the recordings differ in a tracepoint's format or "
					    "in what they fetch, so they cannot share one file\n"
					    "export them one by one");
		}
	}
	return 0;
}

/* For machines that have no descriptor. Dumps and raw data have one byte order in a file. */
static int check_machine(struct merger *merger, struct error *err)
{
	const char *earlier = catalog_property(&merger->merged, PROPERTY_ARCH);
	const char *own = catalog_property(&merger->input, PROPERTY_ARCH);

	if (!merger->stream_number)
		merger->big_endian = merger->input.big_endian;
	if (merger->big_endian != merger->input.big_endian)
		return fail_to_share("a big-endian machine", "a little-endian one", err);
	if (earlier && own && !(merger->merged.arch && merger->input.arch) &&
	    !text_equal(earlier, own))
		return fail_to_share(earlier, own, err);
	return 0;
}

int merger_end_stream(struct sink *sink, struct error *err)
{
	static const struct perf_event_header round = { RECORD_ROUND, 0, sizeof(round) };
	struct merger *merger = CONTAINER_OF(sink, struct merger, sink);
	int status = check_machine(merger, err) ? -1 : check_layouts(merger, err);

	if (!status)
		status = put_early_trigger(merger, err);
	/* Two rounds make a reader use up this stream before it sees the next one's mappings. */
	for (unsigned i = 0; i < 2 && !status; i++)
		status = emit(merger, &round, err);
	catalog_free(&merger->input);
	merger->stream_number++;
	merger->earlier_events = merger->merged.events.count;
	merger->earlier_end = merger->newest;
	merger->has_shift = false;
	merger->shift = 0;
	return status;
}

static int merger_finish(struct sink *sink, struct error *err)
{
	struct merger *merger = CONTAINER_OF(sink, struct merger, sink);

	(void)err;
	catalog_free(&merger->input);
	catalog_free(&merger->merged);
	free(merger);
	return 0;
}

struct sink *merger_create(struct sink *next, const struct notifier *notifier)
{
	struct merger *merger = HEAP_NEW(struct merger);

	merger->sink = (struct sink){ .put = merger_put, .finish = merger_finish };
	merger->next = next;
	merger->notifier = notifier;
	return &merger->sink;
}

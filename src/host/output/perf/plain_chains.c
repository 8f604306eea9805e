#include "host/output/perf/plain_chains.h"

#include "host/resolve/model/chain_kinds.h"

struct plain_chains {
	struct sink sink;
	struct sink *next;
	struct catalog catalog;	   /* of the stream as it came */
	bool stripped[MAX_EVENTS]; /* by index: the event loses its dumps */
	bool any;
	struct record_buffer buffer;
};

static const struct perf_event_header *plain_event(struct plain_chains *chains,
						   const struct perf_event_header *record)
{
	const struct catalog *catalog = &chains->catalog;
	struct event_record event;

	if (!event_record_parse(record, &event) || event.index >= catalog->events.count ||
	    !catalog->events.items[event.index] ||
	    !event_has_chain_dumps(catalog->events.items[event.index], catalog->arch))
		return record;

	struct perf_event_attr *attr = heap_zeroed(1, max_u64(event.attr.size, sizeof(*attr)));

	memcpy(attr, event.attr.data, event.attr.size);
	attr->sample_type &= ~(uint64_t)PERF_SAMPLE_STACK_USER;
	attr->sample_stack_user = 0;
	event.attr.data = (const uint8_t *)attr;
	record = event_record_build(&chains->buffer, &event);
	free(attr);
	chains->stripped[event.index] = chains->any = true;
	return record;
}

static const struct perf_event_header *plain_sample(struct plain_chains *chains,
						    const struct perf_event_header *record)
{
	struct sample sample;
	const struct stream_event *event = catalog_parse_sample(&chains->catalog, record, &sample);

	if (!event || !chains->stripped[event->index])
		return record;

	struct sample_layout layout = event->layout;

	layout.sample_type &= ~(uint64_t)PERF_SAMPLE_STACK_USER;
	return sample_build(&layout, &sample, &chains->buffer);
}

static int put(struct sink *sink, const struct perf_event_header *record, struct error *err)
{
	struct plain_chains *chains = CONTAINER_OF(sink, struct plain_chains, sink);

	if (record->type != RECORD_BLOB)
		catalog_see(&chains->catalog, record);
	if (record->type == RECORD_EVENT)
		record = plain_event(chains, record);
	else if (record->type == PERF_RECORD_SAMPLE && chains->any)
		record = plain_sample(chains, record);
	return sink_put(chains->next, record, err);
}

static int finish(struct sink *sink, struct error *err)
{
	struct plain_chains *chains = CONTAINER_OF(sink, struct plain_chains, sink);
	int status = chains->next->finish(chains->next, err);

	catalog_free(&chains->catalog);
	free(chains);
	return status;
}

struct sink *plain_chains_create(struct sink *next)
{
	if (!next)
		return NULL;

	struct plain_chains *chains = HEAP_NEW(struct plain_chains);

	chains->sink = (struct sink){ put, finish };
	chains->next = next;
	return &chains->sink;
}

#include "device/modes/keep/collector.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/heap.h"
#include "base/text.h"
#include "device/kernel/namespaces.h"
#include "device/kernel/procfs.h"
#include "device/kernel/tracepoints/padding.h"
#include "device/kernel/tracepoints/trace_buffer.h"
#include "device/modes/events.h"
#include "device/recorder/machine.h"
#include "format/encoder.h"
#include "format/packer.h"

#define NAMED_COUNT 256

struct named_thread {
	uint32_t tid;
	uint32_t pid;
};

struct collector {
	struct sink sink;
	struct chunk_sink chunks;
	struct kept *kept;
	struct encoder *encoder;
	struct packer *packer;
	struct error *err;
	uint64_t description;			/* the size of a checkpoint, once one was written */
	bool failed;				/* nothing is written after that */
	struct named_thread named[NAMED_COUNT]; /* since the last checkpoint; a collision evicts */
	char saved_names[16384];		/* "TID NAME" lines, of threads that may be gone */
	struct padding paddings[MAX_EVENTS];
	struct record_buffer buffer;
	_Alignas(8) uint8_t batch[ENCODER_MAX_BATCH];
	struct event_list events;
};

static const struct sample_layout layout = { .sample_type = TRACE_SAMPLE_TYPE,
					     .has_trailer = true };

static int append(struct chunk_sink *chunks, struct bytes chunk, struct error *err)
{
	return kept_append(CONTAINER_OF(chunks, struct collector, chunks)->kept, chunk, err);
}

static void write_batch(struct collector *collector)
{
	struct bytes batch = { collector->batch, encoder_batch_size(collector->encoder) };

	if (!batch.size)
		return;
	encoder_seal(collector->encoder, collector->batch);
	collector->kept->ring.next_samples = batch_sample_count(batch);
	if (!collector->failed)
		collector->failed = packer_write_batch(collector->packer, batch, &collector->chunks,
						       collector->err) < 0;
}

static void put(struct collector *collector, const struct perf_event_header *record)
{
	while (!encoder_put_record(collector->encoder, record))
		write_batch(collector);
}

static int put_from_sink(struct sink *sink, const struct perf_event_header *record,
			 struct error *err)
{
	(void)err;
	put(CONTAINER_OF(sink, struct collector, sink), record);
	return 0;
}

static void checkpoint(struct collector *collector)
{
	struct record_buffer *buffer = &collector->buffer;
	uint64_t now = namespace_kernel_now();
	struct utsname system = { 0 };
	struct error ignored;

	write_batch(collector);
	encoder_start_segment(collector->encoder);
	collector->kept->ring.next_flags = KEPT_CHECKPOINT | KEPT_OPENS;
	memset(collector->named, 0, sizeof(collector->named));
	uname(&system);
	if (NATIVE_BIG_ENDIAN)
		put(collector, property_record_build(buffer, &(struct property_record){
								     PROPERTY_BYTE_ORDER, "big" }));
	put(collector, property_record_build(
			       buffer, &(struct property_record){ PROPERTY_ARCH, system.machine }));
	describe_system(&collector->sink, buffer);
	for (size_t i = 0; i < collector->events.count; i++)
		describe_event(&collector->sink, buffer, &collector->events.events[i]);
	event_list_put_formats(&collector->events, &collector->sink, buffer, &ignored);
	put(collector, clock_record_build(buffer, &(struct clock_record){
							  now, now, clock_read(CLOCK_REALTIME) }));
	write_batch(collector);
	collector->description = collector->kept->ring.head - collector->kept->ring.checkpoint;
}

/* The buffer has only the thread's id. */
static void name_thread(struct collector *collector, struct sample *sample)
{
	struct named_thread *named = &collector->named[sample->tid % NAMED_COUNT];
	struct proc_task task;
	char key[16];

	if (named->tid == sample->tid) {
		sample->pid = named->pid;
		return;
	}
	text_format(key, sizeof(key), "\n%u ", sample->tid);

	const char *saved = strstr(collector->saved_names, key);
	/* The buffer's ids are the machine's, which in a PID namespace would be strangers'. */
	bool in_proc = !namespace_has_own_pids(NULL);
	int pid = in_proc ? proc_status_number((int)sample->tid, "Tgid:") : -1;

	if (pid > 0)
		sample->pid = (uint32_t)pid;
	*named = (struct named_thread){ sample->tid, sample->pid };
	if (saved)
		text_copy(task.comm, sizeof(task.comm), saved + strlen(key));
	else if (!in_proc || !proc_task_read((int)sample->tid, &task))
		return;
	task.comm[strcspn(task.comm, "\n")] = '\0';

	const struct comm_record comm = { sample->pid, sample->tid, false, task.comm };
	const struct record_origin origin = { sample->pid, sample->tid, sample->time,
					      sample->identifier, sample->cpu };

	put(collector, comm_record_build(&collector->buffer, &comm, &layout, &origin));
}

static void put_entry(struct collector *collector, const struct trace_entry *entry)
{
	const struct kept_ring *ring = &collector->kept->ring;
	uint32_t event = 0;

	while (event < collector->events.count &&
	       collector->events.events[event].attr.config != entry->tracepoint)
		event++;
	if (event == collector->events.count)
		return;

	struct sample sample = trace_entry_sample(entry, stream_id_of(event));
	struct padding *padding = &collector->paddings[event];

	if (ring->head - ring->checkpoint + encoder_batch_size(collector->encoder) >
	    ring->capacity / KEPT_CHECKPOINTS_PER_LAP + collector->description)
		checkpoint(collector);
	name_thread(collector, &sample);
	if (!padding->end)
		padding_find(padding, collector->events.tracefs,
			     collector->events.events[event].tracepoint);
	sample.raw = padding_clear(padding, entry->data, collector->buffer.bytes, RECORD_MAX_SIZE);
	while (!encoder_put_sample(collector->encoder, event, &layout, &sample))
		write_batch(collector);
}

static void read_events(struct collector *collector)
{
	struct line_reader lines;
	struct error ignored;

	collector->events.catalog = &linked_events;
	if (!line_reader_open(&lines, collector->kept->folder, "attr"))
		return;
	for (char *line; (line = line_reader_next(&lines));)
		event_list_parse(&collector->events, strsep(&line, "\t"), NULL, &ignored);
	line_reader_close(&lines);
	collector_set_attributes(&collector->events);
	collector->saved_names[0] = '\n';
	file_read_text(collector->events.tracefs, "saved_cmdlines", collector->saved_names + 1,
		       sizeof(collector->saved_names) - 1);
}

/* A collector that was killed may have left half an entry. */
static void find_head(struct collector *collector)
{
	struct kept_ring *ring = &collector->kept->ring;
	struct kept_entry last;

	kept_ring_survey(ring);
	if (kept_ring_find(ring, ring->newest, ring->head, &last) &&
	    (chunk_size(&last.chunk) > sizeof(collector->batch) ||
	     !kept_ring_load(ring, &last, collector->batch))) {
		ring->head = last.position;
		ring->samples = last.samples_before;
	}
}

static void collect(struct collector *collector, struct trace_buffer *buffer,
		    struct trace_entry *entry, bool any)
{
	static const struct perf_event_header round = { RECORD_ROUND, 0, sizeof(round) };
	struct kept *kept = collector->kept;
	const struct kept_counters counters = { .lost = trace_buffer_lost(buffer) };
	const struct loss_record loss = { entry->time, counters.lost - kept_counter(kept, "lost"),
					  LOSS_OVERWRITTEN, UINT32_MAX };

	read_events(collector);
	find_head(collector);
	encoder_start_segment(collector->encoder);
	if (kept->ring.head <= kept->ring.checkpoint)
		checkpoint(collector);
	if ((int64_t)loss.count > 0)
		put(collector, loss_record_build(&collector->buffer, &loss));
	for (; any && !collector->failed; any = trace_buffer_next(buffer, UINT64_MAX, entry))
		put_entry(collector, entry);
	put(collector, &round);
	put(collector, &round);
	write_batch(collector);
	kept_put_counters(kept, &counters);
	event_list_release(&collector->events);
}

void collector_set_attributes(struct event_list *events)
{
	for (size_t i = 0; i < events->count; i++) {
		struct perf_event_attr *attr = &events->events[i].attr;

		attr->sample_type = TRACE_SAMPLE_TYPE;
		attr->sample_period = attr->sample_id_all = 1;
	}
}

int collector_run(struct kept *kept, int instance, enum collection collection, struct error *err)
{
	const struct encoder_plan plan = { .memory = encoder_least_memory(
						   &(struct encoder_plan){ 0 }) };
	struct arena arena;

	if (arena_map(&arena,
		      arena_cost(sizeof(struct collector)) + plan.memory +
			      packer_memory(ENCODER_MAX_BATCH),
		      err) < 0)
		return -1;

	struct collector *collector = arena_take(&arena, sizeof(*collector));
	struct trace_buffer *buffer = trace_buffer_open(instance, namespace_kernel_now());
	struct trace_entry entry = { 0 };
	bool any = trace_buffer_next(buffer, UINT64_MAX, &entry);

	if (any || collection != COLLECT_NEW) {
		collector->sink.put = put_from_sink;
		collector->chunks.write = append;
		collector->kept = kept;
		collector->err = err;
		collector->packer = packer_create(&arena, ENCODER_MAX_BATCH, kept->ring.id);
		collector->encoder = encoder_create(&arena, &plan);
		collect(collector, buffer, &entry, any);
	}
	if (collection == COLLECT_LAST) {
		kept->ring.next_flags = KEPT_LAST;
		put(collector, end_record_build(&collector->buffer,
						&(struct end_record){ namespace_kernel_now(),
								      "it was stopped" }));
		write_batch(collector);
	}

	int status = collector->failed ? -1 : 0;

	fdatasync(kept->ring.fd);
	trace_buffer_close(buffer);
	arena_unmap(&arena);
	return status;
}

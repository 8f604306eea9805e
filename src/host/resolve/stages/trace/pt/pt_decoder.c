/* Intel PT: cuts each stream into pieces for the pool, and hands their signals to its walker. */
#include "host/resolve/stages/trace/pt/packets.h"
#include "host/resolve/stages/trace/pt/pool.h"
#include "host/resolve/stages/trace/pt/walker.h"

#define PIECE_SIZE (16 * KIB)	/* a piece goes on from there to the next PSB */
#define LARGEST_PIECE (4 * MIB) /* where PSBs are further apart, the trace between is left out */

struct pt_decoding {
	struct trace *trace;
	struct pt_setup setup;
	struct pool pool;
	struct blocks *blocks; /* NULL until there is something to decode */
	struct pt_paths paths;
	struct map slice_times; /* how far the samples of each CPU have shown its trace */
};

struct pt_reader {
	struct pt_decoding *decoding;
	struct walker walker;
	struct job *current; /* the job whose signals the walker is using */
	struct job *ahead;   /* a list of the jobs that follow it */
	size_t ahead_count;
	uint64_t searched; /* no PSB that would end a piece starts before this offset */
};

static void *pt_create(struct trace *trace)
{
	struct pt_decoding *decoding = HEAP_NEW(struct pt_decoding);

	decoding->trace = decoding->paths.trace = trace;
	return decoding;
}

/*
 * Runs when the first trace bytes come. By then the recording has told all that decoding them
 * needs.
 */
static void prepare(struct pt_decoding *decoding)
{
	struct trace *trace = decoding->trace;
	struct itrace *itrace = &trace->itrace;
	const struct time_conversion *time = &trace->unit.time;

	if (decoding->blocks)
		return;
	decoding->blocks = blocks_create(trace->host);
	pt_setup_read(&decoding->setup, trace);
	pool_start(&decoding->pool, &decoding->setup);
	if (itrace->unit == PERIOD_TICKS)
		itrace->period = max_u64(time_from_counter(time, itrace->period) - time->zero, 1);
	if (!itrace->period || itrace->unit == PERIOD_INSTRUCTIONS ||
	    (time->valid && (trace->event->attr.config & trace->unit.words[PT_INFO_TSC_MASK])))
		return;
	itrace->unit = PERIOD_INSTRUCTIONS;
	itrace->period = DEFAULT_INSTRUCTIONS;
	notify(trace->host->notifier,
	       "the trace has no times: taking a sample every %d instructions",
	       DEFAULT_INSTRUCTIONS);
}

static void pt_destroy(void *state)
{
	struct pt_decoding *decoding = state;

	if (decoding->blocks) {
		pool_stop(&decoding->pool);
		blocks_destroy(decoding->blocks);
	}
	paths_free(&decoding->paths);
	map_free(&decoding->slice_times);
	free(decoding);
}

static void start_walker(struct pt_decoding *decoding, struct walker *walker, uint32_t cpu)
{
	prepare(decoding);
	walker->trace = decoding->trace;
	walker->blocks = decoding->blocks;
	path_start(&walker->path, &decoding->paths, cpu);
}

static void give_signals(struct walker *walker, const struct trace_piece *piece)
{
	walker->next = walker->end = piece->signals.items;
	if (piece->signals.count)
		walker->end += piece->signals.count;
}

static void *pt_open(void *state, struct trace_stream *stream)
{
	struct pt_reader *reader = HEAP_NEW(struct pt_reader);

	reader->decoding = state;
	reader->walker.stream = stream;
	start_walker(state, &reader->walker, stream->cpu);
	return reader;
}

static void free_job(struct job *job)
{
	if (job)
		free(job->piece.signals.items);
	free(job);
}

static struct job *take_job(struct pt_reader *reader)
{
	struct job *job = reader->ahead;

	reader->ahead = job->next_in_stream;
	reader->ahead_count--;
	pool_wait(&reader->decoding->pool, job);
	return job;
}

static void pt_close(void *state)
{
	struct pt_reader *reader = state;

	while (reader->ahead)
		free_job(take_job(reader));
	free_job(reader->current);
	path_free(&reader->walker.path);
	free(reader);
}

/* Gives 0 while the piece's end has not arrived. */
static size_t piece_size(struct pt_reader *reader, const struct backlog_view *view)
{
	const struct bytes bytes = { view->bytes.data, min_u64(view->bytes.size, LARGEST_PIECE) };
	size_t known =
		reader->searched - view->offset <= bytes.size ? reader->searched - view->offset : 0;
	size_t size = pt_find_psb(bytes, max_u64(PIECE_SIZE, view->before ? 0 : known));

	if (size < bytes.size || view->complete || size == LARGEST_PIECE)
		return size;
	reader->searched = view->offset + size - min_u64(size, 2 * PSB_SIZE);
	return 0;
}

static struct job *cut_piece(struct pt_reader *reader)
{
	struct backlog *backlog = &reader->walker.stream->backlog;
	const struct backlog_view view = backlog_peek(backlog);
	size_t size = view.bytes.size ? piece_size(reader, &view) : 0;

	if (!size)
		return NULL;

	struct job *job = heap_resize(NULL, 1, sizeof(*job) + size);

	*job = (struct job){ .piece = { .bytes = { memcpy(job + 1, view.bytes.data, size), size },
					.reference = view.reference,
					.before = view.before } };
	backlog_take(backlog, size);
	return job;
}

static void work_ahead(struct pt_reader *reader)
{
	struct pt_decoding *decoding = reader->decoding;
	size_t wanted = 2 + 4 * decoding->pool.worker_count / decoding->trace->stream_count;
	struct job **end = &reader->ahead;

	while (*end)
		end = &(*end)->next_in_stream;
	for (; reader->ahead_count < wanted && (*end = cut_piece(reader)); reader->ahead_count++) {
		pool_submit(&decoding->pool, *end);
		end = &(*end)->next_in_stream;
	}
}

static uint64_t pt_next_time(void *state)
{
	struct pt_reader *reader = state;

	while (walker_needs_signals(&reader->walker)) {
		work_ahead(reader);
		if (!reader->ahead)
			return TRACE_NEVER;
		free_job(reader->current);
		reader->current = take_job(reader);
		give_signals(&reader->walker, &reader->current->piece);
	}
	return walker_next_time(&reader->walker);
}

static int pt_run(void *state, uint64_t until, struct error *err)
{
	return walker_run(&((struct pt_reader *)state)->walker, until, err);
}

static void pt_see(void *state, const struct perf_event_header *record)
{
	struct pt_decoding *decoding = state;
	struct comm_record comm;

	if (record->type == PERF_RECORD_TEXT_POKE) {
		prepare(decoding);
		blocks_patch(decoding->blocks, record);
	}
	if (record->type == PERF_RECORD_COMM && comm_record_parse(record, &comm) && comm.exec)
		paths_forget_thread(&decoding->paths,
				    stage_thread(decoding->trace->host, comm.pid, comm.tid));
}

/* Decodes the slice of trace in a sample. All that it shows gets that sample's time and thread. */
static int pt_run_slice(void *state, const struct resolved *sample, struct error *err)
{
	struct pt_decoding *decoding = state;
	struct trace_piece piece = { .bytes = sample->sample->aux, .before = BREAK_RESTART };
	struct walker walker = { .seen_until =
					 map_get(&decoding->slice_times, sample->cpu, 0).number };

	start_walker(decoding, &walker, sample->cpu);
	walker.path.now.time = sample->time;
	path_set_thread(&walker.path, sample->thread);
	piece_decode(&piece, &decoding->setup);
	give_signals(&walker, &piece);

	int status = walker_run(&walker, TRACE_NEVER, err);

	if (walker.trace_time)
		map_slot(&decoding->slice_times, sample->cpu, 0)->number = walker.trace_time;
	path_free(&walker.path);
	free(piece.signals.items);
	return status;
}

const struct trace_decoder pt_decoder = {
	.kind = AUX_INTEL_PT,
	.dump = pt_dump,
	.create = pt_create,
	.destroy = pt_destroy,
	.open = pt_open,
	.close = pt_close,
	.next_time = pt_next_time,
	.run = pt_run,
	.see = pt_see,
	.run_slice = pt_run_slice,
};

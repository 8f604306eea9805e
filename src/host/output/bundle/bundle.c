/*
 * A bundle is a recording that needs no other file. The input is copied to a temporary file, and
 * resolved to learn which modules and names it takes from this host. Those are written first and
 * the records after them, so that a bundle can be read from a pipe too.
 */
#include <errno.h>
#include <unistd.h>

#include "host/input/perfdata/spool.h"
#include "host/module/carried.h"
#include "host/output/records/converter.h"
#include "read/recording.h"

struct bundle {
	const struct output_context *context;
	struct output_context spooling;
	struct converter_settings spooling_settings;
	void *converter;
	size_t inputs_read;

	struct resolver_options options;
	struct resolver *resolver;
	struct consumer consumer;
	struct sink *stream; /* the resolver's */
	struct sink *file;
	struct map frames_seen;
	struct map blobs_put; /* by identity and kind */
	struct sink blob_sink;
	bool has_kernel_names;
	bool has_jit_names;
	uint64_t now; /* of what is being resolved: a JIT may reuse an address */

	struct printer spool;
	struct record_buffer buffer;
};

/* Names that came from the host's kallsyms or from a JIT's map file. */
static int put_name(struct bundle *bundle, const struct frame *frame, const struct thread *thread,
		    struct error *err)
{
	const struct function *function = frame->function;
	bool jit = function->module && function->module->kind == MODULE_ANONYMOUS && thread;
	const struct name_record name = {
		.time = frame->kernel ? 0 : bundle->now,
		.kind = frame->kernel ? NAME_KERNEL_SYMBOL : NAME_JIT_SYMBOL,
		.pid = frame->kernel || !thread ? KERNEL_PID : thread->pid,
		.key = frame->address - frame->symbol_offset,
		.size = frame->symbol_offset + 1,
		.text = function->mangled_name
	};

	if (!name.text || frame->inlined ||
	    (frame->kernel ? bundle->has_kernel_names : !jit || bundle->has_jit_names) ||
	    map_slot(&bundle->frames_seen, frame->id, name.pid)->number++)
		return 0;
	return sink_put(bundle->file, name_record_build(&bundle->buffer, &name), err);
}

static void want_code(const struct frame *frame)
{
	if (frame && frame->mapping)
		module_want_code(frame->mapping->module);
}

static int see_stack(struct bundle *bundle, const struct stack *stack, const struct thread *thread,
		     struct error *err)
{
	for (size_t i = 0; i < stack->count; i++) {
		/*
		 * To guess a frame, the unwinder reads the callee's code and checks that the
		 * caller's has a call. So the bundle must carry both.
		 */
		if (i && stack->frames[i]->guessed) {
			want_code(stack->frames[i - 1]);
			want_code(stack->frames[i]);
		}
		if (put_name(bundle, stack->frames[i], thread, err) < 0)
			return -1;
	}
	return 0;
}

static int see_address(struct bundle *bundle, const struct thread *thread, uint64_t address,
		       struct error *err)
{
	const struct frame *frame = resolver_frame_at(bundle->resolver, thread, address);

	while (frame->inlined)
		frame++;
	return put_name(bundle, frame, thread, err);
}

static int take(struct consumer *consumer, const struct resolved *resolved, struct error *err)
{
	struct bundle *bundle = CONTAINER_OF(consumer, struct bundle, consumer);
	const struct sample *sample = resolved->sample;

	bundle->now = resolved->time;
	want_code(resolved->from);
	want_code(resolved->to);
	for (size_t i = 0; sample && i < sample->branch_count; i++) {
		if (see_address(bundle, resolved->thread, sample->branches[i].from, err) < 0 ||
		    see_address(bundle, resolved->thread, sample->branches[i].to, err) < 0)
			return -1;
	}
	if (see_stack(bundle, &resolved->stack, resolved->thread, err) < 0)
		return -1;
	return see_stack(bundle, &resolved->waker_stack, resolved->waker, err);
}

static int resolve_record(struct bundle *bundle, const struct perf_event_header *record,
			  struct error *err)
{
	struct name_record name;

	if (record->type == RECORD_NAME && name_record_parse(record, &name)) {
		bundle->has_kernel_names |= name.kind == NAME_KERNEL_SYMBOL;
		bundle->has_jit_names |= name.kind == NAME_JIT_SYMBOL;
	}
	return sink_put(bundle->stream, record, err);
}

static uint64_t identity_of(const struct blob_record *blob)
{
	bool by_name = !blob->key || blob->kind == BLOB_SOURCE_PLACES;

	return blob->key ^ (by_name ? hash_bytes(blob->name, strlen(blob->name)) : 0);
}

static int put_blob(struct sink *sink, const struct perf_event_header *record, struct error *err)
{
	struct bundle *bundle = CONTAINER_OF(sink, struct bundle, blob_sink);
	struct blob_record blob;

	if (record->type == RECORD_BLOB && blob_record_parse(record, &blob))
		map_slot(&bundle->blobs_put, identity_of(&blob), blob.kind)->number = 1;
	return sink_put(bundle->file, record, err);
}

/* Where this host has a module's files, they replace what the input carried of that module. */
static int copy_record(struct bundle *bundle, const struct perf_event_header *record,
		       struct error *err)
{
	struct blob_record blob;

	if (record->type == RECORD_BLOB && blob_record_parse(record, &blob) &&
	    map_get(&bundle->blobs_put, identity_of(&blob), blob.kind).number)
		return 0;
	return sink_put(bundle->file, record, err);
}

static long read_spool(struct input *input, void *out, size_t size)
{
	const struct printer *spool = input->context;

	return read(spool->fd, out, size);
}

static int replay(struct bundle *bundle,
		  int (*visit)(struct bundle *, const struct perf_event_header *, struct error *),
		  struct error *err)
{
	const struct perf_event_header *record;
	int status;

	if (lseek(bundle->spool.fd, 0, SEEK_SET) < 0)
		return spool_fail(err, errno);

	struct source *source = recording_source_open(
		input_create("a temporary file", read_spool, NULL, &bundle->spool), NULL, NULL,
		err);

	if (!source)
		return -1;
	while ((status = source->next(source, &record, err)) > 0 &&
	       (status = visit(bundle, record, err)) == 0)
		continue;
	source->close(source);
	return status;
}

static int write_bundle(struct bundle *bundle, struct error *err)
{
	struct error later;

	bundle->file = recording_sink_open(bundle->context->out, err);
	if (!bundle->file)
		return -1;
	bundle->stream = resolver_begin_stream(bundle->resolver);

	bool failed = replay(bundle, resolve_record, err) < 0 ||
		      bundle->stream->finish(bundle->stream, err) < 0 ||
		      module_set_put_blobs(resolver_modules(bundle->resolver), &bundle->blob_sink,
					   err) < 0 ||
		      replay(bundle, copy_record, err) < 0;

	if (bundle->file->finish(bundle->file, failed ? &later : err) < 0 || failed)
		return -1;
	resolver_report_missing(bundle->resolver);
	return 0;
}

static void bundle_free(struct bundle *bundle)
{
	if (bundle->spool.fd >= 0)
		close(bundle->spool.fd);
	resolver_destroy(bundle->resolver);
	map_free(&bundle->frames_seen);
	map_free(&bundle->blobs_put);
	free(bundle);
}

static void *bundle_create(const struct output_context *context, struct error *err)
{
	const unsigned needs =
		NEEDS_STACKS | NEEDS_SYMBOLS | NEEDS_INLINES | NEEDS_LINES | NEEDS_BRANCHES;
	struct bundle *bundle = HEAP_NEW(struct bundle);

	bundle->context = context;
	bundle->spooling = *context;
	bundle->spooling.out = &bundle->spool;
	bundle->spooling.settings = &bundle->spooling_settings;
	bundle->consumer.take = take;
	bundle->blob_sink.put = put_blob;
	bundle->options = *context->resolver_options;
	bundle->options.filter = (struct filter){ 0 }; /* the spool is filtered already */
	printer_start(&bundle->spool, spool_open(err));
	if (bundle->spool.fd >= 0)
		bundle->resolver = resolver_create(&bundle->options, needs, &bundle->consumer,
						   context->notifier, err);
	if (bundle->resolver)
		bundle->converter = converter_create(&bundle->spooling,
						     recording_sink_open(&bundle->spool, err), err);
	if (bundle->converter)
		return bundle;
	bundle_free(bundle);
	return NULL;
}

static int check_spool(const struct bundle *bundle, int status, struct error *err)
{
	return bundle->spool.error_number ? spool_fail(err, bundle->spool.error_number) : status;
}

static int bundle_add(void *state, const struct perf_event_header *record, struct error *err)
{
	struct bundle *bundle = state;

	return check_spool(bundle, converter_add(bundle->converter, record, err), err);
}

static int bundle_end_input(void *state, struct error *err)
{
	struct bundle *bundle = state;

	bundle->inputs_read++;
	return check_spool(bundle, converter_end_input(bundle->converter, err), err);
}

static int bundle_finish(void *state, struct error *err)
{
	struct bundle *bundle = state;
	int status = check_spool(bundle, converter_finish(bundle->converter, err), err);

	if (status == 0 && bundle->inputs_read == bundle->context->input_count)
		status = write_bundle(bundle, err);
	bundle_free(bundle);
	return status;
}

const struct output_format bundle_format = {
	.name = "bundle",
	.summary = "a recording with the modules that it needs",
	.binary = true,
	.create = bundle_create,
	.add_record = bundle_add,
	.end_input = bundle_end_input,
	.finish = bundle_finish,
};

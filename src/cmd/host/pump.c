#include "cmd/host/pump.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "base/text.h"
#include "cmd/host/output_file.h"
#include "cmd/host/progress.h"
#include "cmd/host/stdin_interrupt.h"
#include "cmd/open_source.h"
#include "host/input/segments/segment_source.h"
#include "host/output/common/header_lines.h"

struct pump {
	const struct pump_job *job;
	const char **inputs; /* ended by NULL */
	char title[256];
	struct consumer consumer;
	struct output_context context;
	void *state; /* the output's */
	struct progress_line progress;
	bool shows_delays; /* the output does */
	bool has_profile;  /* it has had something of a thread */
	uint64_t lost;
	uint64_t untraceable;	 /* processes, which are not among `lost` */
	bool header_due;	 /* of the input at hand */
	struct sample_span span; /* of its samples so far, if no filter hides any */
	struct printer out;
};

size_t pump_count_inputs(const struct host_settings *host, const struct operands *operands)
{
	return host->inputs.count + (operands ? operands->count : 0);
}

static void list_inputs(struct pump *pump)
{
	const struct text_list *given = &pump->job->host->inputs;
	size_t count = pump_count_inputs(pump->job->host, pump->job->operands);

	pump->inputs = heap_zeroed(count + 2, sizeof(*pump->inputs));
	for (size_t i = 0; i < count; i++)
		pump->inputs[i] = i < given->count ? given->items[i]
						   : pump->job->operands->words[i - given->count];
	if (!count)
		pump->inputs[count++] = DEFAULT_RECORDING;
	pump->context.input_count = count;

	const char *first = text_base_name(pump->inputs[0]);

	if (count == 1)
		text_copy(pump->title, sizeof(pump->title),
			  text_equal(first, "-") ? "standard input" : first);
	else if (count == 2)
		text_format(pump->title, sizeof(pump->title), "%s and %s", first,
			    text_base_name(pump->inputs[1]));
	else
		text_format(pump->title, sizeof(pump->title), "%s and %zu more", first, count - 1);
}

/* A trace's bytes may turn into a great deal of output, so a failed write has to stop that too. */
static int check_output(struct pump *pump, struct error *err)
{
	return pump->out.error_number ? printer_finish(&pump->out, err) : 0;
}

static void print_header(struct pump *pump)
{
	pump->header_due = false;
	header_lines_print(&pump->out, pump->context.resolver, pump->span);
}

/* An output that prints as it goes has its header first, and others when all times are known. */
static void prepare_header(struct pump *pump, const struct resolved *resolved)
{
	if (pump->job->streams) {
		print_header(pump);
	} else if (resolved->type == RESOLVED_SAMPLE &&
		   !filter_is_set(&pump->job->host->resolver.filter)) {
		if (!pump->span.first || resolved->time < pump->span.first)
			pump->span.first = resolved->time;
		pump->span.last = max_u64(pump->span.last, resolved->time);
	}
}

static int take(struct consumer *consumer, const struct resolved *resolved, struct error *err)
{
	struct pump *pump = CONTAINER_OF(consumer, struct pump, consumer);

	if (resolved_is_untraceable(resolved))
		pump->untraceable += resolved->lost_count;
	pump->lost += resolved_lost_records(resolved);
	pump->has_profile |= resolved->thread != NULL;
	if (pump->header_due)
		prepare_header(pump, resolved);
	if (pump->job->format->add(pump->state, resolved, err) < 0)
		return -1;
	return check_output(pump, err);
}

static void before_wait(void *context)
{
	struct pump *pump = context;

	if (pump->job->streams)
		printer_flush(&pump->out);
	if (pump->job->before_wait)
		pump->job->before_wait(pump->state);
}

static bool cancelled(const struct pump *pump)
{
	return pump->job->cancelled && *pump->job->cancelled;
}

/* `sink` is the resolver's, or NULL for an output that takes the records themselves. */
static int copy_records(struct pump *pump, const char *name, struct source *source,
			struct sink *sink, bool *ended, struct error *err)
{
	const struct perf_event_header *record;
	int status = 0;

	while (!cancelled(pump) && (status = source->next(source, &record, err)) > 0) {
		*ended |= record->type == RECORD_END;
		status = sink ? sink->put(sink, record, err)
			      : pump->job->format->add_record(pump->state, record, err);
		if (status < 0 || check_output(pump, err) < 0)
			return -1;
		progress_update(&pump->progress, name, source);
	}
	return status < 0 ? -1 : 0;
}

static void point_to_delays(const struct pump *pump)
{
	const struct catalog *catalog = resolver_catalog(pump->context.resolver);

	if (!pump->shows_delays && !pump->has_profile && catalog_has_role(catalog, ROLE_SCHED) &&
	    !catalog_has_role(catalog, ROLE_SAMPLED))
		notify(pump->context.notifier,
		       "the recording has the scheduler's delays, and no profile\n"
		       "'perflet report --sched' tells of them, and so do the exports html and "
		       "perfetto; "
		       "for a profile too, record with -e cpu-clock");
}

static int read_source(struct pump *pump, const char *name, struct source *source,
		       struct error *err)
{
	const struct output_format *format = pump->job->format;
	struct resolver *resolver = pump->context.resolver;
	struct sink *sink = resolver ? resolver_begin_stream(resolver) : NULL;
	struct error later;
	bool ended = false;

	pump->header_due = pump->job->host->header || pump->job->host->header_only;
	pump->span = (struct sample_span){ 0 };
	source->before_wait = before_wait;
	source->wait_context = pump;
	if (sink)
		resolver_use_source(sink, source);

	int status = copy_records(pump, name, source, sink, &ended, err);

	if (sink && sink->finish && sink->finish(sink, status < 0 ? &later : err) < 0)
		status = -1;
	if (status == 0 && pump->header_due)
		print_header(pump);
	if (status == 0 && format->end_input)
		status = format->end_input(pump->state, err);
	progress_clear(&pump->progress);
	if (status == 0 && resolver)
		point_to_delays(pump);
	if (pump->job->streams)
		printer_flush(&pump->out);
	if (status == 0 && !cancelled(pump) && !source_check_whole(source, name, ended))
		pump->context.faulty = true;
	return status;
}

/* The output starts only when there is something to read, so a bad FILE prints no preamble. */
static int read_input(struct pump *pump, const char *name, struct error *err)
{
	struct stdin_interrupt interrupt = { 0 };
	struct source *source = open_source(name, err);

	if (!source)
		return -1;
	if (pump->context.resolver)
		source = segment_source_over(source);
	if (!pump->state)
		pump->state = pump->job->format->create(&pump->context, err);
	if (text_equal(name, "-") && !pump->job->cancelled)
		stdin_interrupt_begin(&interrupt);

	int status = pump->state ? read_source(pump, name, source, err) : -1;

	stdin_interrupt_end(&interrupt);
	source->close(source);
	return status;
}

static void report_gaps(const struct pump *pump)
{
	if (pump->context.resolver)
		resolver_report_missing(pump->context.resolver);
	if (pump->lost)
		notify(pump->context.notifier,
		       "%" PRIu64 " record%s lost while recording\n"
		       "'perflet info' gives the causes",
		       pump->lost, pump->lost == 1 ? " was" : "s were");
	if (pump->untraceable)
		notify(pump->context.notifier,
		       "ptrace could not stop %" PRIu64 " process%s, so stacks are missing\n"
		       "record as root and without a debugger; for thousands of threads, raise "
		       "--memory",
		       pump->untraceable, pump->untraceable == 1 ? "" : "es");
}

static int read_inputs(struct pump *pump, struct error *err)
{
	struct error later;
	int status = 0;

	for (const char **name = pump->inputs; *name && status == 0; name++)
		status = read_input(pump, *name, err);
	/* An output can only be freed by finishing it. After a failure, that prints nothing. */
	if (status < 0 && !pump->out.error_number) {
		pump->out.used = 0;
		pump->out.error_number = ECANCELED;
		pump->context.notifier = NULL;
	}
	if (pump->state && pump->job->format->finish(pump->state, status < 0 ? &later : err) < 0)
		status = -1;
	if (status == 0)
		status = printer_finish(&pump->out, err);
	if (status == 0)
		report_gaps(pump);
	if (status == 0 && pump->context.faulty && pump->job->host->strict)
		return fail(err, "--strict: the recording is not whole\n"
				 "leave out --strict to use what can be read");
	return status;
}

static int write_output(struct pump *pump, struct error *err)
{
	const struct pump_job *job = pump->job;
	struct output_file file;

	if (output_file_open(&file, job->output_path, job->format, pump->inputs, err) < 0)
		return -1;
	printer_start(&pump->out, file.fd);
	progress_start(&pump->progress);
	if (job->streams && (isatty(file.fd) || lseek(file.fd, 0, SEEK_CUR) < 0))
		pump->progress.enabled = false; /* a pipe may lead to a pager on this terminal */
	if (read_inputs(pump, err) == 0)
		return output_file_commit(&file, err);
	output_file_discard(&file);
	return pump->out.error_number == EPIPE ? STATUS_DONE : -1;
}

static int run_job(const struct pump_job *job, struct error *err)
{
	struct pump *pump = HEAP_NEW(struct pump);
	struct output_context *context = &pump->context;
	unsigned needs = job->format->needs;
	int status = -1;

	if (job->format->more_needs)
		needs |= job->format->more_needs(job->settings);
	signal(SIGPIPE, SIG_IGN);
	pump->job = job;
	pump->shows_delays = needs & (NEEDS_DELAYS | NEEDS_ANY_DELAYS);
	pump->consumer.take = take;
	*context = (struct output_context){
		.out = &pump->out,
		.resolver_options = &job->host->resolver,
		.notifier = job->quiet ? NULL : &command_notifier,
		.title = pump->title,
		.settings = job->settings,
	};
	list_inputs(pump);
	if (job->format->add)
		context->resolver = resolver_create(context->resolver_options, needs,
						    &pump->consumer, context->notifier, err);
	if (context->resolver || !job->format->add)
		status = write_output(pump, err);
	if (context->resolver)
		resolver_destroy(context->resolver);
	free(pump->inputs);
	free(pump);
	return status;
}

static void *create_nothing(const struct output_context *context, struct error *err)
{
	(void)err;
	return context->out;
}

static int add_nothing(void *state, const struct resolved *resolved, struct error *err)
{
	(void)state, (void)resolved, (void)err;
	return 0;
}

static int finish_nothing(void *state, struct error *err)
{
	(void)state, (void)err;
	return 0;
}

int pump_run(const struct pump_job *job, struct error *err)
{
	static const struct output_format nothing = {
		.name = "header",
		.create = create_nothing,
		.add = add_nothing,
		.finish = finish_nothing,
	};

	if (!job->host->header_only)
		return run_job(job, err);

	struct host_settings host = *job->host;

	host.resolver = (struct resolver_options){ .no_itrace = true };
	return run_job(&(struct pump_job){ .host = &host,
					   .operands = job->operands,
					   .format = &nothing,
					   .quiet = true },
		       err);
}

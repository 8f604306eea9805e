#include "host/resolve/resolver.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/resolve/session/session.h"
#include "host/resolve/tasks/program.h"

extern const struct stage aux_stage, tracepoint_stage, fetch_stage, locals_stage, syscall_stage,
	lock_stage, off_cpu_stage, sched_stage, exec_stage, return_stage, record_stage,
	trigger_stage;

/* What is resolved passes through the stages in this order. */
static const struct stage *const stages[] = {
	&aux_stage,	&tracepoint_stage, &fetch_stage,   &locals_stage, &return_stage,
	&syscall_stage, &lock_stage,	   &off_cpu_stage, &sched_stage,  &exec_stage,
	&record_stage,	&trigger_stage,	   NULL,
};

_Static_assert(COUNT_OF(stages) - 1 <= MAX_STAGES, "a session has room for every stage");

static int check_folders(const struct text_list *folders, const char *flag, struct error *err)
{
	struct stat status;

	for (size_t i = 0; i < folders->count; i++) {
		const char *folder = folders->items[i];

		if (stat(folder, &status))
			return fail_errno(err, errno,
					  "%s: cannot use %s\ngive a folder that exists", flag,
					  folder);
		if (!S_ISDIR(status.st_mode))
			return fail_usage(err,
					  "%s: %s is not a folder\n"
					  "give the folder that holds it, or unpack it first",
					  flag, folder);
	}
	return 0;
}

static int check_vmlinux(const char *path, struct error *err)
{
	struct elf_image *image = elf_image_open(path, err);

	if (!image) {
		error_prefix(err, "--vmlinux");
		error_append(err, "\ngive the uncompressed vmlinux from the kernel's build folder");
		return -1;
	}
	elf_image_close(image);
	return 0;
}

static int check_kallsyms(const char *path, struct error *err)
{
	if (access(path, R_OK) == 0)
		return 0;
	return fail_errno(err, errno,
			  "--kallsyms: cannot read %s\ngive a copy of the device's /proc/kallsyms",
			  path);
}

struct resolver *resolver_create(const struct resolver_options *options, unsigned needs,
				 struct consumer *consumer, const struct notifier *notifier,
				 struct error *err)
{
	struct resolver *resolver = HEAP_NEW(struct resolver);
	struct search_paths paths = { &options->sysroots, &options->debug_folders,
				      options->vmlinux };

	if (heap_prefer_speed)
		heap_prefer_speed();
	resolver->options = options;
	resolver->notifier = notifier;
	resolver->consumer = consumer;
	resolver->stages = stages;
	if (options->filter.symbols.count)
		needs |= NEEDS_SYMBOLS | NEEDS_INLINES;
	resolver->needs = options->no_inline ? needs & ~(unsigned)NEEDS_INLINES : needs;
	/* With lines, a frame is named after the function whose variables DWARF describes. */
	if (options->locals && options->no_inline)
		resolver->needs |= NEEDS_LINES;
	resolver->modules = module_set_create(&paths, notifier);
	resolver->frames.no_demangle = options->no_demangle;
	if (selection_parse(&resolver->selection, &options->filter, needs, err) ||
	    check_folders(&options->sysroots, "--sysroot", err) ||
	    check_folders(&options->debug_folders, "--debug-dir", err) ||
	    (options->vmlinux && check_vmlinux(options->vmlinux, err)) ||
	    (options->kallsyms && check_kallsyms(options->kallsyms, err)) ||
	    stages_check_options(resolver, err)) {
		resolver_destroy(resolver);
		return NULL;
	}
	return resolver;
}

static void free_story(struct trigger_story *story)
{
	free(story->others.items);
	free(story->past.samples.items);
	free(story->past.steps.items);
	free(story);
}

void resolver_destroy(struct resolver *resolver)
{
	if (!resolver)
		return;
	for (size_t i = 0; i < resolver->sessions.count; i++)
		session_destroy(resolver->sessions.items[i]);
	free(resolver->sessions.items);
	for (size_t i = 0; i < resolver->stories.count; i++)
		free_story(resolver->stories.items[i]);
	free(resolver->stories.items);
	missing_tally_free(&resolver->missing);
	cut_roots_free(&resolver->cut_roots);
	frame_store_free(&resolver->frames);
	task_store_free(&resolver->tasks);
	module_set_destroy(resolver->modules);
	selection_free(&resolver->selection);
	free(resolver);
}

struct sink *resolver_begin_stream(struct resolver *resolver)
{
	struct session *session = session_create(resolver);

	*VECTOR_ADD(&resolver->sessions) = session;
	return &session->sink;
}

void resolver_use_source(struct sink *stream, const struct source *source)
{
	struct order *order = &CONTAINER_OF(stream, struct session, sink)->order;

	order->lasting = source->lasting;
	order->takes_changes = source->gives_changes;
}

static struct session *current_session(const struct resolver *resolver)
{
	size_t count = resolver->sessions.count;

	return count ? resolver->sessions.items[count - 1] : NULL;
}

const struct catalog *resolver_catalog(const struct resolver *resolver)
{
	static const struct catalog empty;
	const struct session *session = current_session(resolver);

	return session ? &session->catalog : &empty;
}

struct time_span resolver_time_span(const struct resolver *resolver)
{
	return current_session(resolver)->clock.span;
}

uint64_t resolver_start_time(const struct resolver *resolver)
{
	return current_session(resolver)->start_time;
}

struct real_time resolver_real_time(const struct resolver *resolver, uint64_t time)
{
	const struct session *session = current_session(resolver);

	return stream_clock_real_time(&session->clock, &session->catalog, time);
}

const struct mapping *resolver_program_of(const struct resolver *resolver,
					  const struct thread *thread)
{
	return program_mapping(task_of(&resolver->tasks, thread)->process);
}

const struct frame *resolver_frame_at(struct resolver *resolver, const struct thread *thread,
				      uint64_t address)
{
	struct session *session = current_session(resolver);
	bool user = thread &&
		    address_space_find(task_of(&resolver->tasks, thread)->process->space, address);
	/* Old versions of perf map the kernel from address 0. */
	struct mapping *in_kernel = address_space_find(session->namer.kernel_space, address);
	bool kernel = !user && (address >> 63 || (in_kernel && address >= GIB * 2));

	return session_site_at(session, thread, (struct code_address){ address, kernel, false })
		->frames;
}

struct data_name resolver_data_at(struct resolver *resolver, const struct thread *thread,
				  uint64_t address)
{
	return session_data_name(current_session(resolver), thread, address);
}

const struct wall_clock *resolver_wall_clock(const struct resolver *resolver)
{
	return &current_session(resolver)->mappings.here.clock;
}

const struct thread *resolver_thread_at(const struct resolver *resolver, size_t id)
{
	return id < resolver->tasks.tasks.count ? &resolver->tasks.tasks.items[id]->thread : NULL;
}

const struct trigger_story *resolver_story(const struct resolver *resolver, size_t index)
{
	return index < resolver->stories.count ? resolver->stories.items[index] : NULL;
}

struct module_set *resolver_modules(const struct resolver *resolver)
{
	return resolver->modules;
}

void resolver_report_filters(const struct resolver *resolver)
{
	selection_report(&resolver->selection, resolver_catalog(resolver), resolver->notifier);
}

void resolver_report_missing(struct resolver *resolver)
{
	resolver_report_filters(resolver);
	missing_tally_report(&resolver->missing, resolver->options, resolver->notifier);
}

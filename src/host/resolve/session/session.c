/* Takes one stream's records, puts them in order and applies each to the picture of the machine. */
#include "host/resolve/session/session.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "base/text.h"
#include "host/resolve/mappings/moved_code.h"
#include "read/off_cpu_event.h"

static void apply_user_mapping(struct session *session, const struct mmap_record *mmap)
{
	struct task *process = tasks_get(&session->tasks, mmap->pid, mmap->pid)->process;
	uint64_t now = session->namer.now;
	struct mapping *code =
		mmap->protection & PROT_EXEC ? mappings_get(&session->mappings, mmap, now) : NULL;

	address_space_replace(process->space, mmap->start, mmap->size, code);
	if (!code) {
		moved_code_see_data(process->space, &session->mappings, mmap, now);
		return;
	}
	mappings_add_to_chain(&process->chain, code);
	moved_code_see_code(process->space, &process->program, code);
}

static void apply_silent_page(struct session *session, const struct mmap_record *beside)
{
	const struct unwind_target *target = unwind_target_of(session->catalog.arch);
	const struct silent_page *page = target ? &target->silent_page : NULL;

	if (page && page->name && text_equal(beside->path, page->beside))
		apply_user_mapping(session, &(struct mmap_record){
						    beside->pid, beside->tid, page->address,
						    page->size, .protection = PROT_READ | PROT_EXEC,
						    .path = page->name });
}

static void apply_mapping(struct session *session, const struct perf_event_header *record)
{
	struct mmap_record mmap;
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;

	if (!mmap_record_parse(record, &mmap) || cpu_mode_is_guest(mode))
		return;
	if (mmap.kernel || mmap.pid == KERNEL_PID) {
		address_space_replace(session->namer.kernel_space, mmap.start, mmap.size,
				      mappings_get(&session->mappings, &mmap, session->namer.now));
		return;
	}
	apply_user_mapping(session, &mmap);
	if (mmap.path[0] == '[')
		apply_silent_page(session, &mmap);
}

static void apply_task_change(struct session *session, const struct perf_event_header *record)
{
	struct task_record task;

	if (!task_record_parse(record, &task))
		return;
	if (record->type == PERF_RECORD_FORK)
		tasks_fork(&session->tasks, &task);
	else
		tasks_exit(&session->tasks, &task);
	if (record->type == PERF_RECORD_FORK && !task.existing && task.pid == task.tid)
		runtime_names_begin_program(&session->names, task.pid, task.parent_pid, task.time);
	if (!task.existing)
		unwinder_forget_thread(session->unwinder, task.tid);
}

static void apply_rename(struct session *session, const struct perf_event_header *record)
{
	struct comm_record comm;

	if (!comm_record_parse(record, &comm))
		return;
	tasks_rename(&session->tasks, &comm);
	if (!comm.exec)
		return;
	runtime_names_begin_program(&session->names, comm.pid, comm.pid, session->namer.now);
	unwinder_forget_thread(session->unwinder, comm.tid);
}

static int emit_loss(struct session *session, const struct perf_event_header *record,
		     const struct record_origin *origin, struct error *err)
{
	const struct stream_event *event = catalog_event_of(&session->catalog, record);
	struct loss_record loss;

	if (!loss_record_parse(record, &loss) || !loss.count)
		return 0;

	struct resolved resolved = {
		.type = RESOLVED_LOST,
		.time = origin->time ? origin->time : session->namer.now,
		.cpu = event && (event->layout.sample_type & PERF_SAMPLE_CPU) ? origin->cpu
									      : loss.cpu,
		.text = loss_cause_name(loss.cause),
		.lost_count = loss.count,
	};

	return stages_pass(session, 0, &resolved, err);
}

static int emit_marker(struct session *session, const struct perf_event_header *record,
		       struct error *err)
{
	struct name_record name;

	if (!name_record_parse(record, &name) || name.kind != NAME_MARKER)
		return 0;

	struct resolved resolved = { .type = RESOLVED_MARKER,
				     .time = name.time,
				     .duration = name.size,
				     .cpu = UNKNOWN_CPU,
				     .text = name.text };

	return stages_pass(session, 0, &resolved, err);
}

static int apply(struct session *session, const struct perf_event_header *record, struct error *err)
{
	struct record_origin origin = catalog_origin(&session->catalog, record);
	int status = 0;

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		apply_mapping(session, record);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		apply_task_change(session, record);
		break;
	case PERF_RECORD_COMM:
		apply_rename(session, record);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
	case RECORD_LOSS:
		status = emit_loss(session, record, &origin, err);
		break;
	case RECORD_NAME:
		status = emit_marker(session, record, err);
		break;
	default:
		break;
	}
	return status ? status : stages_see(session, record, &origin, err);
}

/*
 * Before Linux 5.7.7, arm64 gives a 32-bit task's program counter only under its own number for it.
 * A 32-bit recorder may not have asked for that, but in user mode the sample's address is the same.
 */
static void mend_program_counter(const struct arch *kernel, struct sample *sample, uint64_t *room)
{
	const struct arch *arch = arch_for_abi(kernel, sample->user.abi);
	uint64_t pc = 0;

	if (arch == kernel || arch->pc == kernel->pc)
		return;
	if ((sample_register(&sample->user, kernel->pc, &pc) && pc) ||
	    (sample_register(&sample->user, arch->pc, &pc) && pc))
		sample_set_register(&sample->user, arch->pc, pc, room);
	else if ((sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER)
		sample_set_register(&sample->user, arch->pc, sample->ip, room);
}

/* Returns false if the record does not fit its event. */
static bool parse_held(const struct held_record *held, struct sample *sample)
{
	if (!held->image) {
		bool fits = sample_parse(&held->event->layout, held->record, sample);

		sample->stack_room = held->stack_room;
		return fits;
	}

	const struct changed_sample *changed = (const void *)held->record;
	struct bytes dump = dump_image_change(held->image, changed);

	if (!held->event ||
	    !sample_parse(&held->event->layout, changed_sample_record(changed), sample))
		return false;
	sample->stack = dump;
	sample->stack_room = changed->room;
	return true;
}

static int apply_held(struct session *session, const struct held_record *held, struct error *err)
{
	uint64_t registers[ARCH_MAX_REGISTERS];
	struct sample sample;
	/* Totals count as made at the end of the recording. */
	uint64_t time = time_marks_total(held->time) ? session->namer.now : held->time;

	if (!session->start_time && held->record->type != RECORD_NAME) {
		session->start_time = time;
		if (mappings_begin(&session->mappings, time))
			space_versions_renew(&session->resolver->tasks.space_versions);
	}
	if (stages_advance(session, time, err))
		return -1;
	session->namer.now = time;
	if (!held->event && !held->image)
		return apply(session, held->record, err);
	if (!parse_held(held, &sample)) {
		session->unreadable_samples++;
		return 0;
	}
	mend_program_counter(session->catalog.arch, &sample, registers);
	return session_resolve_sample(session, held->event, &sample, err);
}

int session_release_due(struct session *session, struct error *err)
{
	for (const struct held_record *held; (held = order_next(&session->order));) {
		if (apply_held(session, held, err))
			return -1;
	}
	return 0;
}

static bool is_time(uint64_t time)
{
	return time && time != UINT64_MAX;
}

static int take_sample(struct session *session, const struct perf_event_header *record,
		       struct error *err)
{
	struct sample sample;
	const struct stream_event *event = catalog_parse_sample(&session->catalog, record, &sample);

	if (!event)
		session->unreadable_samples++;
	else if (is_time(sample.time))
		order_hold_sample(&session->order, record, event, &sample);
	else
		return session_resolve_sample(session, event, &sample, err);
	return 0;
}

static bool learn_blob(struct session *session, const struct blob_record *piece)
{
	listed_symbols_see(&session->names.listed, &session->catalog, piece);
	return mappings_see_blob(&session->mappings, piece);
}

/* What identifies files and names code is of use as soon as it is known, whatever its time. */
static void learn(struct session *session, const struct perf_event_header *record, uint64_t time)
{
	struct module_record module;
	struct blob_record piece;
	struct clock_record clock;
	bool changed = false;

	if (record->type == RECORD_MODULE && module_record_parse(record, &module))
		changed = mappings_see_module(&session->mappings, &module);
	else if (record->type == RECORD_BLOB && blob_record_parse(record, &piece))
		changed = learn_blob(session, &piece);
	else if (record->type == RECORD_CLOCK && clock_record_parse(record, &clock))
		wall_clock_see(&session->mappings.here.clock, &clock);
	else if (record->type == RECORD_ROUND)
		order_end_round(&session->order);
	else
		runtime_names_see(&session->names, record, time);
	if (changed)
		space_versions_renew(&session->resolver->tasks.space_versions);
}

static bool names_code(const struct perf_event_header *record)
{
	struct name_record name;

	return record->type == RECORD_NAME && name_record_parse(record, &name) &&
	       name_is_of_code(&name);
}

static int take_other(struct session *session, const struct perf_event_header *record,
		      struct error *err)
{
	const struct outer_stack_record *piece = outer_stack_of(record);
	uint64_t time = catalog_origin(&session->catalog, record).time;

	if (piece && record->size == sizeof(*piece)) {
		order_lag(&session->order, 0, 0);
	} else if (piece && (session->resolver->needs & NEEDS_STACKS)) {
		order_lag(&session->order, piece->time, OUTER_STACK_LOOKAHEAD);
		unwinder_see_outer_stack(session->unwinder, piece);
	}
	learn(session, record, time);
	if (!is_time(time) || names_code(record))
		return apply(session, record, err);
	order_hold(&session->order, record, time);
	return 0;
}

/*
 * Whether the newest event is that of `perf record --off-cpu`. Its totals come at the end of the
 * file, and need the mappings of every process that there was.
 */
static bool has_totals(const struct catalog *catalog)
{
	size_t count = catalog->events.count;

	return count && event_is_off_cpu(catalog->events.items[count - 1]) &&
	       !event_samples_sleeps(catalog->events.items[count - 1]);
}

static int take(struct session *session, const struct perf_event_header *record, struct error *err)
{
	if (record->type == PERF_RECORD_SAMPLE)
		return take_sample(session, record, err);
	if (record->type == RECORD_CHANGED_SAMPLE && session->order.takes_changes) {
		const struct changed_sample *changed = (const void *)record;

		order_hold_changes(
			&session->order, changed,
			catalog_event_of(&session->catalog, changed_sample_record(changed)));
		return 0;
	}
	catalog_see(&session->catalog, record);
	stream_clock_see(&session->clock, record);
	if (record->type == RECORD_EVENT) {
		session->tasks.keeps_ended |= has_totals(&session->catalog);
		logical_events_see(&session->logical_events, &session->catalog, record,
				   session->namer.now);
		trigger_events_mark(&session->catalog);
	}
	return stages_arrive(session, record, err) ? -1 : take_other(session, record, err);
}

static int put(struct sink *sink, const struct perf_event_header *record, struct error *err)
{
	struct session *session = CONTAINER_OF(sink, struct session, sink);

	session->failed = take(session, record, err) || session_release_due(session, err);
	return session->failed ? -1 : 0;
}

/* Frees what only reading needs. Events, mappings and names stay, since frames lead to them. */
static void stop_reading(struct session *session)
{
	if (session->finished)
		return;
	session->finished = true;
	stages_destroy(session);
	order_free(&session->order);
	unwinder_destroy(session->unwinder);
	tasks_free(&session->tasks);
	map_free(&session->counter_values);
	map_free(&session->period_divisors);
	free(session->stack.frames.items);
	free(session->chain.items);
}

static int finish(struct sink *sink, struct error *err)
{
	struct session *session = CONTAINER_OF(sink, struct session, sink);
	int status = 0;

	order_end(&session->order);
	if (!session->failed && (session_release_due(session, err) || stages_finish(session, err)))
		status = -1;
	if (session->unreadable_samples)
		notify(session->resolver->notifier,
		       "skipped %" PRIu64 " samples that fit no event of the recording\n"
		       "it is damaged, or its start is missing",
		       session->unreadable_samples);
	stop_reading(session);
	return status;
}

struct session *session_create(struct resolver *resolver)
{
	struct session *session = HEAP_NEW(struct session);
	const struct resolver_options *options = resolver->options;
	struct unwind_options unwinding = { .stitching = options->no_stitch ? STITCH_NEVER
							 : options->stitch  ? STITCH_ALWAYS
									    : STITCH_IF_SURE,
					    .keep_registers = options->locals };

	session->sink = (struct sink){ .put = put, .finish = finish };
	session->resolver = resolver;
	session->tasks.store = &resolver->tasks;
	session->tasks.mappings = &session->mappings;
	session->mappings.modules = resolver->modules;
	session->mappings.catalog = session->mappings.here.catalog = &session->catalog;
	session->names.mappings = &session->mappings;
	session->names.kallsyms = options->kallsyms;
	session->names.sysroots = &resolver->options->sysroots;
	session->namer = (struct namer){
		.store = &resolver->frames,
		.mappings = &session->mappings,
		.names = &session->names,
		.kernel_space = address_space_create(&resolver->tasks.space_versions),
		.needs = resolver->needs,
	};
	session->full_namer = session->namer;
	session->full_namer.needs |=
		NEEDS_SYMBOLS | NEEDS_LINES | (options->no_inline ? 0 : NEEDS_INLINES);
	session->unwinder = unwinder_create(&unwinding);
	stages_create(session);
	return session;
}

void session_destroy(struct session *session)
{
	stop_reading(session);
	address_space_destroy(session->namer.kernel_space);
	namer_free(&session->namer);
	namer_free(&session->full_namer);
	runtime_names_free(&session->names);
	mappings_free(&session->mappings);
	logical_events_free(&session->logical_events);
	catalog_free(&session->catalog);
	free(session);
}

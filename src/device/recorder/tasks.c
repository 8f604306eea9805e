/* Describes running processes from /proc, in the records that the kernel gives for new ones. */
#include <sys/mman.h>
#include <unistd.h>

#include "device/kernel/mapped_file.h"
#include "device/kernel/procfs.h"
#include "device/recorder/private.h"

#define MOST_GENERATIONS 64

/* A large process takes longer to read than a ring lasts, so the rings are drained this often. */
#define LINES_BETWEEN_DRAINS 512

enum put_result {
	PUT_CANCELLED, /* by a feature that does not follow this process */
	PUT_SEEN,
	PUT_ENOUGH,
};

static enum put_result put_part(struct drain *drain, const struct perf_event_header *record)
{
	if (!record || !drain_show_record(drain, record))
		return PUT_CANCELLED;
	FOR_EACH_FEATURE(use, &drain->features, ration) {
		enum description_verdict verdict = use->feature->ration(use->state, record);

		if (verdict != DESCRIPTION_KEEP)
			return verdict == DESCRIPTION_ENOUGH ? PUT_ENOUGH : PUT_SEEN;
	}
	drain_put_waiting(drain, record);
	return PUT_SEEN;
}

bool drain_put_description(struct drain *drain, const struct perf_event_header *record)
{
	drain->feed.described = drain->feed.sealed;
	return put_part(drain, record) != PUT_ENOUGH;
}

static struct record_origin origin_of(const struct drain *drain, uint32_t pid, uint32_t tid,
				      uint64_t time)
{
	return (struct record_origin){
		.pid = pid, .tid = tid, .time = time, .id = stream_id_of(drain->plan->tracking)
	};
}

const struct perf_event_header *
drain_build_mapping(const struct drain *drain, const struct mmap_record *mapping, uint64_t time)
{
	const struct record_origin origin =
		origin_of(drain, mapping->kernel ? 0 : mapping->pid, mapping->tid, time);

	return mmap_record_build(drain->buffer, mapping, &drain->layouts[drain->plan->tracking],
				 &origin);
}

/* The result is that of the thread's name, since a feature may follow a process by it. */
static enum put_result put_thread(struct drain *drain, int pid, int tid,
				  const struct proc_task *task, uint64_t time)
{
	const struct sample_layout *layout = &drain->layouts[drain->plan->tracking];
	const struct record_origin origin = origin_of(drain, (uint32_t)pid, (uint32_t)tid, time);
	uint32_t parent = (uint32_t)(pid == tid ? task->parent_pid : pid);
	const struct task_record fork = { origin.pid, parent, origin.tid, parent, time, true };
	const struct comm_record comm = { origin.pid, origin.tid, false, task->comm };

	put_part(drain, task_record_build(drain->buffer, PERF_RECORD_FORK, &fork, layout, &origin));
	return put_part(drain, comm_record_build(drain->buffer, &comm, layout, &origin));
}

void drain_describe_thread(struct drain *drain, int pid, int tid, uint64_t time)
{
	struct proc_task task;

	if (proc_task_read(tid, &task))
		put_thread(drain, pid, tid, &task, time);
}

bool drain_visit_mappings(struct drain *drain, int pid, int tid, mapping_visitor *visit,
			  void *context)
{
	struct line_reader reader;
	size_t lines = 0;
	bool after_copy = false;

	if (!line_reader_open(&reader, procfs(), proc_path(tid, "maps").text))
		return false;
	for (char *line; (line = line_reader_next(&reader));) {
		struct mmap_record mapping = { .pid = (uint32_t)pid, .tid = (uint32_t)pid };

		if (++lines % LINES_BETWEEN_DRAINS == 0)
			drain_take_records(drain);
		if (!proc_maps_parse(line, &mapping) || !mapping.protection)
			continue;

		bool code = mapping.protection & PROT_EXEC;

		if ((code || (after_copy && mapping.offset)) && !visit(context, drain, &mapping))
			break;
		after_copy = code && (after_copy || mapped_file_may_be_copied_code(&mapping));
	}
	line_reader_close(&reader);
	return lines;
}

static bool put_mapping(void *time, struct drain *drain, const struct mmap_record *mapping)
{
	return drain_put_description(drain, drain_build_mapping(drain, mapping, *(uint64_t *)time));
}

void drain_describe_process(struct drain *drain, int pid)
{
	/* At the start they have no time, so that they hold from before the first sample. */
	uint64_t time = drain->described ? drain->feed.time : 0;
	enum put_result result = PUT_SEEN;
	struct folder_reader threads;
	struct proc_task task;
	bool followed = false;
	int living = 0; /* a main thread that has exited shows no mappings, but the others do */

	if (!folder_reader_open(&threads, procfs(), proc_path(pid, "task").text))
		return;
	for (int tid; (result != PUT_ENOUGH || !living) && (tid = proc_next_id(&threads));) {
		if (!proc_task_read(tid, &task))
			continue;
		result = put_thread(drain, pid, tid, &task, time);
		followed |= result != PUT_CANCELLED;
		if (!living && task.state != 'Z')
			living = tid;
	}
	folder_reader_close(&threads);
	if (!living || !followed || !drain_visit_mappings(drain, pid, living, put_mapping, &time))
		return;
	FOR_EACH_FEATURE(use, &drain->features, describe_process)
		use->feature->describe_process(use->state, drain, pid);
}

void drain_describe_outsider(struct drain *drain, int pid)
{
	bool was_busy = drain->busy;

	/* No other record may pass the features meanwhile, since they could not cancel it. */
	drain->outsider = drain->busy = true;
	drain_describe_process(drain, pid);
	drain->outsider = false;
	drain->busy = was_busy;
}

static bool is_recorded(const struct target *target, int pid)
{
	struct proc_task task;

	/* A feature finds such a target's processes, and cancels the records of the others. */
	if (target->kind == TARGET_SYSTEM || target->expected_threads)
		return true;
	for (int i = 0; i < MOST_GENERATIONS && pid > 0 && pid != getpid(); i++) {
		if (target_has_id(target, pid))
			return true;
		pid = proc_task_read(pid, &task) ? task.parent_pid : 0;
	}
	return false;
}

bool drain_records_process(const struct drain *drain, int pid)
{
	FOR_EACH_FEATURE(use, &drain->features, follows) {
		if (!use->feature->follows(use->state, (uint32_t)pid))
			return false;
	}
	return (uint32_t)pid != drain->own_pid && is_recorded(&drain->plan->target, pid);
}

static void describe_listed_processes(struct drain *drain)
{
	const struct target *target = &drain->plan->target;
	int previous = 0;

	for (size_t i = 0; i < target->id_count; i++) {
		int pid = proc_status_number(target->ids[i], "Tgid:");

		if (pid > 0 && pid != previous)
			drain_describe_process(drain, previous = pid);
	}
}

void drain_describe_tasks(struct drain *drain)
{
	const struct target *target = &drain->plan->target;
	struct folder_reader processes;

	/* At the start, the list of a target of processes has all their descendants too. */
	if (target->kind == TARGET_THREADS ||
	    (target->kind == TARGET_PROCESSES && !drain->described)) {
		describe_listed_processes(drain);
		return;
	}
	if (!folder_reader_open(&processes, procfs(), "."))
		return;
	for (int pid; (pid = proc_next_id(&processes));) {
		if (is_recorded(target, pid))
			drain_describe_process(drain, pid);
		drain_take_records(drain);
	}
	folder_reader_close(&processes);
}

void drain_attach_process(struct drain *drain, int pid, bool alone)
{
	struct target *target = &drain->plan->target;
	int standing_in = target->ids[0];
	struct error err;

	if (drain->phase == PHASE_ENDED)
		return;
	if (alone) {
		drain_take_records(drain); /* they could not be told apart without their counters */
		/* A trace unit's event lives on in the ring that it has mapped. */
		perf_sampler_disable(drain->sampler);
		perf_sampler_detach(drain->sampler);
	}
	target->ids[0] = pid;
	if (perf_sampler_attach(drain->sampler, &err) < 0)
		notify(drain->plan->notifier, "%s", err.text);
	perf_sampler_enable(drain->sampler, true);
	describe_listed_processes(drain);
	if (drain->phase == PHASE_SAMPLING)
		perf_sampler_enable(drain->sampler, false);
	target->ids[0] = standing_in;
	target->id_count = 1;
}

#include <sys/mman.h>
#include <unistd.h>

#include "device/features/comm/comm.h"
#include "device/kernel/procfs.h"
#include "device/recorder/drain.h"
#include "device/recorder/synthesis.h"

#define MOST_GENERATIONS 64

/* At the start there is no time, so that these records hold from before the first sample. */
static struct record_origin origin_of(const struct recorder *recorder, int pid, int tid)
{
	return (struct record_origin){ .pid = (uint32_t)pid,
				       .tid = (uint32_t)tid,
				       .time = recorder->schedule.tick ? recorder->feed.time : 0,
				       .id = stream_id_of(recorder->tracking) };
}

static void put_thread(struct recorder *recorder, int pid, int tid, const struct proc_task *task)
{
	const struct sample_layout *layout = &recorder->layouts[recorder->tracking];
	const struct record_origin origin = origin_of(recorder, pid, tid);
	uint32_t parent = (uint32_t)(pid == tid ? task->parent_pid : pid);
	const struct task_record fork = {
		origin.pid, parent, origin.tid, parent, origin.time, true
	};
	const struct comm_record comm = { origin.pid, origin.tid, false, task->comm };

	recorder_put(recorder,
		     task_record_build(recorder->buffer, PERF_RECORD_FORK, &fork, layout, &origin));
	recorder_put(recorder, comm_record_build(recorder->buffer, &comm, layout, &origin));
}

/* Read through a thread, since a main thread that has exited shows no mappings. */
static bool put_mappings(struct recorder *recorder, int pid, int tid)
{
	const struct record_origin origin = origin_of(recorder, pid, pid);
	struct line_reader reader;
	bool any = false;

	if (!line_reader_open(&reader, procfs(), proc_path(tid, "maps").text))
		return false;
	for (char *line; (line = line_reader_next(&reader));) {
		struct mmap_record mapping = { .pid = origin.pid, .tid = origin.tid };

		any = true;
		if (proc_maps_parse(line, &mapping) && (mapping.protection & PROT_EXEC))
			recorder_put(recorder,
				     mmap_record_build(recorder->buffer, &mapping,
						       &recorder->layouts[recorder->tracking],
						       &origin));
	}
	line_reader_close(&reader);
	return any;
}

void synthesize_process(struct recorder *recorder, int pid)
{
	struct folder_reader threads;
	struct proc_task task;
	int living = 0;

	if (!folder_reader_open(&threads, procfs(), proc_path(pid, "task").text))
		return;
	for (int tid; (tid = proc_next_id(&threads));) {
		if (!proc_task_read(tid, &task))
			continue;
		put_thread(recorder, pid, tid, &task);
		if (!living && task.state != 'Z')
			living = tid;
	}
	folder_reader_close(&threads);
	if (!living || !comm_follows(recorder, (uint32_t)pid) ||
	    !put_mappings(recorder, pid, living))
		return;
	FOR_EACH_FEATURE(active, recorder, describe_process)
		active->feature->describe_process(recorder, active->state, pid);
}

static bool is_recorded(const struct target *target, int pid)
{
	struct proc_task task;

	if (target->expected_threads)
		return true; /* --comm chooses */
	for (int i = 0; i < MOST_GENERATIONS && pid > 0 && pid != getpid(); i++) {
		if (target_has_id(target, pid))
			return true;
		pid = proc_task_read(pid, &task) ? task.parent_pid : 0;
	}
	return false;
}

static void put_listed_processes(struct recorder *recorder)
{
	const struct target *target = &recorder->target;

	for (size_t i = 0; i < target->id_count; i++) {
		int pid = proc_status_number(target->ids[i], "Tgid:");

		if (pid > 0)
			synthesize_process(recorder, pid);
	}
}

void synthesize_tasks(struct recorder *recorder)
{
	const struct target *target = &recorder->target;
	bool starting = !recorder->schedule.tick;
	struct folder_reader processes;

	if (target->kind == TARGET_COMMAND && starting)
		return; /* its exec tells all */
	if (procfs() < 0 && starting)
		notify(recorder->notifier,
		       "/proc is not mounted: processes that are running already "
		       "get no names or stacks\nmount -t proc proc /proc");
	if (target->kind == TARGET_THREADS || (target->kind == TARGET_PROCESSES && starting)) {
		put_listed_processes(recorder);
		return;
	}
	if (!folder_reader_open(&processes, procfs(), "."))
		return;
	for (int pid; (pid = proc_next_id(&processes));) {
		if (target->kind == TARGET_SYSTEM || is_recorded(target, pid))
			synthesize_process(recorder, pid);
		drain_rings(recorder); /* reading all of /proc takes longer than a ring lasts */
	}
	folder_reader_close(&processes);
}

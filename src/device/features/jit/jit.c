/*
 * Carries the names of JIT code. The drain thread notes processes that map code from no file, and
 * the writer thread follows the map of each that has samples.
 */
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/text.h"
#include "device/features/jit/perf_map.h"
#include "device/recorder/recorder.h"

#define MAX_PROCESSES 128

/* Lines have no times, so this is how closely code that replaces other code is dated. */
#define LOOK_PERIOD (10 * MILLISECOND)

struct jit_process {
	atomic_uint pid; /* the drain thread sets it last; the writer frees the slot with 0 */
	uint64_t since;
	atomic_bool sampled;
	atomic_bool exited; /* its main thread has */
	atomic_bool has_file;

	/* The writer thread's. */
	bool opened;
	struct perf_map map;
};

struct jit {
	struct jit_process processes[MAX_PROCESSES];
	atomic_uint used; /* the slots from here on were never taken */
	atomic_bool incomplete;
	_Alignas(8) _Atomic uint64_t drained; /* on the clock of the samples */
	bool look_wanted;
	uint64_t next_look;
};

static struct jit_process *find(struct jit *jit, uint32_t pid)
{
	for (size_t i = 0, used = jit->used; i < used; i++) {
		if (jit->processes[i].pid == pid)
			return &jit->processes[i];
	}
	return NULL;
}

static void follow(struct recorder *recorder, struct jit *jit, uint32_t pid)
{
	struct jit_process *process = find(jit, pid);

	if (process) {
		process->exited = false;
		return;
	}
	process = find(jit, 0);
	if (!process && jit->used == MAX_PROCESSES) {
		jit->incomplete = true;
		return;
	}
	if (!process)
		process = &jit->processes[jit->used++];
	process->since = recorder->feed.time;
	process->sampled = process->exited = process->has_file = false;
	process->pid = pid;
	writer_wake(&recorder->writer);
}

/* The kernel's own pages, such as [vdso], hold no JIT's code, but the heap and [anon:NAME] may. */
static bool may_hold_jit_code(const struct mmap_record *mapping)
{
	const char *path = mapping->path;

	return !mapping->kernel && (mapping->protection & PROT_EXEC) &&
	       (!path[0] || path[1] == '/' || text_after(path, "[anon") ||
		text_after(path, "[heap") || text_after(path, "/dev/") ||
		text_ends_with(path, " (deleted)"));
}

static bool see_record(struct recorder *recorder, void *state,
		       const struct perf_event_header *record)
{
	struct jit *jit = state;
	struct jit_process *process;
	struct mmap_record mapping;
	struct task_record task;

	if (record->type == PERF_RECORD_MMAP2 && mmap_record_parse(record, &mapping) &&
	    may_hold_jit_code(&mapping))
		follow(recorder, jit, mapping.pid);
	if ((record->type != PERF_RECORD_FORK && record->type != PERF_RECORD_EXIT) ||
	    !task_record_parse(record, &task) || task.pid != task.tid || task.existing)
		return true;
	if (record->type == PERF_RECORD_FORK && find(jit, task.parent_pid)) {
		follow(recorder, jit, task.pid);
	} else if (record->type == PERF_RECORD_EXIT && (process = find(jit, task.pid))) {
		process->exited = true;
		writer_wake(&recorder->writer);
	}
	return true;
}

static bool see_sample(struct recorder *recorder, void *state, uint32_t event,
		       struct sample *sample)
{
	struct jit *jit = state;
	struct jit_process *process = sample->pid ? find(jit, sample->pid) : NULL;

	(void)recorder;
	(void)event;
	if (process) {
		jit->look_wanted |= !process->sampled || process->has_file;
		process->sampled = true;
	}
	return true;
}

static void after_drain(struct recorder *recorder, void *state, uint64_t now, unsigned requests)
{
	struct jit *jit = state;

	(void)requests;
	jit->drained = recorder->feed.time;
	if (jit->look_wanted && now >= jit->next_look) {
		jit->look_wanted = false;
		jit->next_look = now + LOOK_PERIOD;
		writer_wake(&recorder->writer);
	}
}

static void supplement(struct recorder *recorder, void *state, const struct writer_turn *turn)
{
	struct jit *jit = state;

	for (struct jit_process *process = jit->processes; process < jit->processes + jit->used;
	     process++) {
		int pid = (int)process->pid;

		if (!pid)
			continue;

		const struct perf_map_look look = {
			.turn = turn,
			.now = recorder->clock == KERNEL_CLOCK ? jit->drained
							       : clock_read(recorder->clock),
			.room = recorder->writer.room,
			.last = turn->last ||
				(process->exited && kill(pid, 0) < 0 && errno == ESRCH),
		};

		if (!process->opened)
			perf_map_open(&process->map, pid, process->since);
		process->opened = !look.last;
		if (turn->checkpoint)
			perf_map_rewind(&process->map);
		if (process->sampled && !perf_map_read(&process->map, &look))
			jit->incomplete = true;
		process->has_file = process->map.fd >= 0;
		if (look.last) {
			perf_map_close(&process->map);
			process->pid = 0;
		}
	}
}

static void release(struct recorder *recorder, void *state)
{
	const struct jit *jit = state;

	if (jit && jit->incomplete)
		notify(recorder->notifier,
		       "some JIT names are left out: too many processes, or no room\n"
		       "copy /tmp/perf-*.map to SYSROOT/tmp on the host");
}

const struct feature jit_feature = {
	.state_size = sizeof(struct jit),
	.see_record = see_record,
	.see_sample = see_sample,
	.after_drain = after_drain,
	.supplement = supplement,
	.release = release,
};

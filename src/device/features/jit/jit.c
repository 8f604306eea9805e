/* The drain thread's part: it tells the follower of processes that map code from no file. */
#include "device/features/jit/jit.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

#include "base/text.h"
#include "device/features/jit/follower.h"
#include "device/kernel/procfs.h"
#include "device/kernel/sample_addresses.h"
#include "format/jit_dump.h"

/* Lines have no times, so this is how closely code that replaces other code is dated. */
#define LOOK_PERIOD (10 * MILLISECOND)

/* The looks go on for this long after a sample of a JIT, and after a command has been started. */
#define LOOKS_LAST (500 * MILLISECOND)

#define MAX_AREAS 4
#define SENT_COUNT 2048
#define WHOLE_SHARE 8 /* of the room for supplements, what names that no sample needs may take */

struct jit_area {
	uint64_t start;
	uint64_t end; /* 0 in one that is not used */
};

/* Each step after the first is taken once the follower has been told of it. */
enum jit_step {
	STEP_NOTED,
	STEP_FOLLOWED,
	STEP_SAMPLED,
};

struct jit_process {
	uint32_t pid; /* 0 in a free slot */
	uint8_t parent;
	uint8_t step;
	bool exited; /* its main thread has, or may do so unseen */
	bool gone;   /* all its threads have, before the last pass over the rings */
	uint64_t since;
	struct jit_area areas[MAX_AREAS]; /* its JIT code is in these; near ones are joined */
};

struct jit {
	struct jit_follower *follower; /* only its atomic members are this thread's to use */
	bool sends_addresses;
	bool has_warned;
	bool look_wanted;
	uint64_t next_look;
	uint64_t looks_end;
	size_t used; /* the slots from here on were never taken */
	struct jit_process processes[MAX_JIT_PROCESSES];
	size_t sent_count;
	uint64_t sent[]; /* SENT_COUNT addresses since the last reset; a collision evicts */
};

static struct feature_memory more_memory(const void *settings, const struct event_plan *plan)
{
	(void)settings;
	if (!plan->supplement_limit)
		return (struct feature_memory){ 0 };
	return (struct feature_memory){ SENT_COUNT * sizeof(uint64_t), sizeof(struct jit_tables) };
}

static int start(const struct feature_use *use, struct event_plan *plan, struct drain *drain,
		 struct error *err)
{
	struct jit_follower *follower = use->writer_state;
	struct jit *jit = use->state;

	(void)drain, (void)err;
	jit->follower = follower;
	jit->sends_addresses = plan->supplement_limit;
	follower->clock = &plan->clock;
	follower->whole_limit = plan->supplement_limit / WHOLE_SHARE;
	if (plan->supplement_limit) {
		struct jit_tables *tables = (void *)(follower + 1);

		follower->needed = &tables->needed;
		follower->history = &tables->history;
	}
	return 0;
}

static struct jit_process *find(struct jit *jit, uint32_t pid)
{
	for (size_t i = 0; i < jit->used; i++) {
		if (jit->processes[i].pid == pid)
			return &jit->processes[i];
	}
	return NULL;
}

static bool tell(struct jit *jit, struct drain *drain, const struct jit_process *process,
		 struct jit_message message)
{
	message.slot = (uint8_t)(process - jit->processes);
	message.parent = process->parent;
	message.pid = process->pid;
	return drain_post(drain, &jit_feature, &message, sizeof(message));
}

/* A step for which the queue has no room is taken at the next sample. */
static void advance(struct jit *jit, struct drain *drain, struct jit_process *process,
		    enum jit_step goal)
{
	while (process->step < goal &&
	       tell(jit, drain, process,
		    (struct jit_message){ .kind = process->step ? JIT_SAMPLED : JIT_FOLLOW,
					  .time = process->since })) {
		process->step++;
		drain_wake_writer(drain);
	}
}

/* `parent` may be NULL. Returns NULL when the table is full. */
static struct jit_process *follow(struct jit *jit, struct drain *drain, uint32_t pid,
				  const struct jit_process *parent, uint64_t since)
{
	struct jit_process *process = find(jit, pid);

	if (process) {
		process->exited = process->gone = false;
		return process;
	}
	process = find(jit, 0);
	if (!process && jit->used == MAX_JIT_PROCESSES) {
		jit->follower->incomplete = true;
		return NULL;
	}
	if (!process)
		process = &jit->processes[jit->used++];
	*process = (struct jit_process){
		.pid = pid,
		.parent = parent ? (uint8_t)(parent - jit->processes) : MAX_JIT_PROCESSES,
		.since = since,
	};
	if (parent)
		memcpy(process->areas, parent->areas, sizeof(process->areas));
	advance(jit, drain, process, STEP_FOLLOWED);
	return process;
}

/*
 * A process that was forked before the recording, and has executed nothing since, runs code that
 * its ancestors' maps name. Those are followed too, though they may be no part of the recording.
 */
static struct jit_process *follow_line(struct jit *jit, struct drain *drain, uint32_t pid,
				       unsigned generations)
{
	struct jit_process *parent = NULL;
	struct proc_task task;

	if (generations && !find(jit, pid) && proc_task_read((int)pid, &task) && task.only_forked &&
	    task.parent_pid > 0 &&
	    (parent = follow_line(jit, drain, (uint32_t)task.parent_pid, generations - 1)))
		parent->exited = true; /* no record may tell of its end */
	return follow(jit, drain, pid, parent, drain_newest_time(drain));
}

/* A mapping joins an area that it touches, or else takes a free one, or else joins the nearest. */
static void add_area(struct jit_process *process, uint64_t start, uint64_t end)
{
	struct jit_area *chosen = NULL;
	uint64_t least = UINT64_MAX;

	for (struct jit_area *area = process->areas; area < process->areas + MAX_AREAS; area++) {
		uint64_t low = min_u64(area->end, end), high = max_u64(area->start, start);
		uint64_t gap = area->end ? high - min_u64(low, high) : 1;

		if (gap < least) {
			least = gap;
			chosen = area;
		}
	}
	if (chosen)
		*chosen = (struct jit_area){ chosen->end ? min_u64(chosen->start, start) : start,
					     max_u64(chosen->end, end) };
}

/* The kernel's own pages, such as [vdso], hold no JIT's code, but the heap and [anon:NAME] may. */
static bool may_hold_jit_code(const struct mmap_record *mapping)
{
	const char *path = mapping->path;

	return !mapping->kernel && (mapping->protection & PROT_EXEC) &&
	       (!path[0] || path[1] == '/' || text_after(path, "[anon") ||
		text_after(path, "[heap") || text_after(path, "/dev/") ||
		text_ends_with(path, " (deleted)") || (mapping->flags & MAP_SHARED) ||
		jit_dump_pid(path));
}

/*
 * Unpacked code looks like a JIT's. To follow the recorder or its helpers would hold a folder open
 * for good, and a boot could then not unmount its first root.
 */
static bool is_own_code(const struct drain *drain, const struct mmap_record *mapping)
{
	return packs_code && (mapping->pid == drain_own_pid(drain) ||
			      mapping->start == (uintptr_t)packed_code_start);
}

static bool see_record(void *state, struct drain *drain, const struct perf_event_header *record)
{
	struct jit *jit = state;
	struct jit_process *process;
	struct mmap_record mapping;
	struct task_record task;

	if (record->type == PERF_RECORD_MMAP2 && mmap_record_parse(record, &mapping) &&
	    may_hold_jit_code(&mapping) && !is_own_code(drain, &mapping) &&
	    (process = follow_line(jit, drain, mapping.pid, MOST_ANCESTORS))) {
		/* The follower finds a dump's record in the batch, and must open it in time. */
		if (jit_dump_pid(mapping.path))
			drain_flush_by(drain, 0);
		else
			add_area(process, mapping.start, mapping.start + mapping.size);
	}
	if ((record->type != PERF_RECORD_FORK && record->type != PERF_RECORD_EXIT) ||
	    !task_record_parse(record, &task) || task.pid != task.tid || task.existing)
		return true;
	if (record->type == PERF_RECORD_FORK && task.parent_pid &&
	    (process = find(jit, task.parent_pid))) {
		follow(jit, drain, task.pid, process, task.time);
	} else if (record->type == PERF_RECORD_EXIT && (process = find(jit, task.pid))) {
		process->exited = true;
		drain_wake_writer(drain);
	}
	return true;
}

static void forget_sent(void *state, struct drain *drain)
{
	struct jit *jit = state;

	(void)drain;
	if (jit->sends_addresses)
		memset(jit->sent, 0, SENT_COUNT * sizeof(*jit->sent));
	jit->sent_count = 0;
}

struct sampled_process {
	struct address_visitor visitor;
	struct jit *jit;
	struct drain *drain;
	const struct jit_process *process;
	uint64_t time;
};

static void send_address(struct address_visitor *visitor, uint64_t address)
{
	const struct sampled_process *sampled =
		CONTAINER_OF(visitor, struct sampled_process, visitor);
	const struct jit_process *process = sampled->process;
	struct jit *jit = sampled->jit;
	uint64_t key = address ^ (uint64_t)process->pid << 40;
	uint64_t *sent = &jit->sent[hash_u64(key) % SENT_COUNT];
	bool inside = false;

	for (size_t i = 0; i < MAX_AREAS; i++)
		inside |= address >= process->areas[i].start && address < process->areas[i].end;
	if (!inside || *sent == key)
		return;
	if (jit->sent_count == JIT_ADDRESSES_PER_RESET) {
		if (!tell(jit, sampled->drain, process, (struct jit_message){ .kind = JIT_RESET }))
			return;
		forget_sent(jit, sampled->drain);
	}
	if (!tell(jit, sampled->drain, process,
		  (struct jit_message){
			  .kind = JIT_ADDRESS, .time = sampled->time, .address = address }))
		return;
	*sent = key;
	jit->sent_count++;
}

/* A reader names a return address by the byte before it, which may be in the function before. */
static void see_address(struct address_visitor *visitor, uint64_t address)
{
	send_address(visitor, address - 1);
}

static void send_addresses(struct jit *jit, struct drain *drain, const struct jit_process *process,
			   const struct sample *sample)
{
	const struct arch *arch = drain_plan(drain)->arch;
	struct sampled_process sampled = {
		{ see_address, UINT64_MAX, 0 }, jit, drain, process, sample->time
	};
	uint64_t pc = sample->ip;

	for (const struct jit_area *area = process->areas;
	     area < process->areas + MAX_AREAS && area->end; area++) {
		sampled.visitor.lowest = min_u64(sampled.visitor.lowest, area->start);
		sampled.visitor.end =
			min_u64(max_u64(sampled.visitor.end, area->end + 1), USER_ADDRESS_END);
	}
	/* The innermost frame is named by its own address. */
	sample_register(&sample->user, arch->pc, &pc);
	for (size_t i = 1; i < sample->callchain_count; i++) {
		if (sample->callchain[i - 1] == (uint64_t)PERF_CONTEXT_USER)
			pc = sample->callchain[i];
	}
	send_address(&sampled.visitor, pc % USER_ADDRESS_END);
	sample_visit_addresses(sample, arch, &sampled.visitor);
}

static bool see_sample(void *state, struct drain *drain, uint32_t event, struct sample *sample)
{
	struct jit *jit = state;
	struct jit_process *process = sample->pid ? find(jit, sample->pid) : NULL;

	(void)event;
	if (!process)
		return true;
	advance(jit, drain, process, STEP_SAMPLED);
	jit->look_wanted |=
		jit->follower->has_file[process - jit->processes] ||
		(process->parent < MAX_JIT_PROCESSES && jit->follower->has_file[process->parent]);
	if (jit->sends_addresses && process->step == STEP_SAMPLED)
		send_addresses(jit, drain, process, sample);
	return true;
}

static void warn_once(struct jit *jit, const struct event_plan *plan)
{
	if (jit->has_warned || !jit->follower->incomplete)
		return;
	jit->has_warned = true;
	notify(plan->notifier, "some JIT names are left out: too many processes or names\n%s",
	       plan->supplement_limit ? "raise --size, or lower -F"
				      : "copy /tmp/perf-*.map to SYSROOT/tmp on the host");
}

static void after_drain(void *state, struct drain *drain, uint64_t now)
{
	struct jit *jit = state;

	warn_once(jit, drain_plan(drain));
	shared_number_set(&jit->follower->drained, drain_newest_time(drain));
	for (struct jit_process *process = jit->processes; process < jit->processes + jit->used;
	     process++) {
		/* The ptrace sampler's queue could hold back the sample that starts the looks. */
		if (process->pid && drain_plan(drain)->ptrace)
			drain_wake_by(drain, now + 2 * LOOK_PERIOD);
		if (!process->pid || !process->exited)
			continue;
		if (!process->gone)
			process->gone = kill((int)process->pid, 0) < 0 && errno == ESRCH;
		else if (tell(jit, drain, process, (struct jit_message){ .kind = JIT_GONE }))
			process->pid = 0;
	}
	if (jit->look_wanted)
		jit->looks_end = now + LOOKS_LAST;
	jit->look_wanted = false;
	if (now >= jit->looks_end)
		return;
	if (now >= jit->next_look) {
		jit->next_look = now + LOOK_PERIOD;
		if (jit->used)
			drain_wake_writer(drain);
	}
	drain_wake_by(drain, jit->next_look);
}

static void begin(void *state, struct drain *drain)
{
	((struct jit *)state)->look_wanted =
		drain_plan(drain)->target.kind == TARGET_COMMAND || ((struct jit *)state)->used;
}

static void release(const struct feature_use *use, const struct event_plan *plan)
{
	struct jit *jit = use->state;

	if (jit && jit->follower)
		warn_once(jit, plan);
}

const struct feature jit_feature = {
	.stage = STAGE_STORE,
	.sees_outer_stacks = true,
	.memory = { sizeof(struct jit), sizeof(struct jit_follower) },
	.more_memory = more_memory,
	.start = start,
	.describe = forget_sent,
	.begin = begin,
	.see_record = see_record,
	.see_sample = see_sample,
	.after_drain = after_drain,
	.receive = jit_follower_receive,
	.forget = jit_follower_forget,
	.supplement = jit_follower_supplement,
	.release = release,
};

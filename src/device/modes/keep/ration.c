#include "device/modes/keep/ration.h"

#include "base/sort.h"
#include "device/kernel/sample_addresses.h"

#define PAGE_SHIFT 12
#define INDEX_SHIFT 56

/* Time between readings of partial processes' mappings, as a multiple of what one takes. */
#define ANSWER_PAUSE 30

void ration_begin(struct ration *ration)
{
	ration->spent_whole = ration->spent_needed = 0;
	ration->pid = 0;
	memcpy(ration->partial[1], ration->partial[0], sizeof(ration->partial[0]));
	memset(ration->partial[0], 0, sizeof(ration->partial[0]));
	memset(ration->seen, 0, sizeof(ration->seen));
}

static void mark_partial(struct ration *ration, uint32_t pid)
{
	ration->partial[0][pid % RATION_PID_BITS / 64] |= bit(pid % 64);
}

/* A process counts as it did before the checkpoint too, since its description takes a while. */
static bool is_partial(const struct ration *ration, uint32_t pid)
{
	size_t word = pid % RATION_PID_BITS / 64;

	return (ration->partial[0][word] | ration->partial[1][word]) & bit(pid % 64);
}

static uint64_t key_of(size_t index, uint64_t address)
{
	return (uint64_t)index << INDEX_SHIFT | min_u64(address, USER_ADDRESS_END) >> PAGE_SHIFT;
}

/* How many of the wanted pages lie before this address of this process. */
static size_t pages_before(const struct wanted_pages *wanted, size_t index, uint64_t address)
{
	uint64_t key = key_of(index, address);

	return key ? count_up_to(wanted->pages, wanted->page_count, sizeof(key), key - 1) : 0;
}

static bool is_wanted(const struct ration *ration, const struct perf_event_header *record)
{
	const struct wanted_pages *wanted = &ration->wanted[!ration->filling];
	size_t index = ration->answering - 1;
	struct mmap_record mapping;

	return mmap_record_parse(record, &mapping) &&
	       pages_before(wanted, index, mapping.start) <
		       pages_before(wanted, index, mapping.start + mapping.size);
}

/* A process gets at most half of what is left, and its threads half of that. */
static enum description_verdict decide_whole(struct ration *ration, uint32_t pid,
					     const struct perf_event_header *record)
{
	bool of_thread = record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_COMM;

	if (pid != ration->pid) {
		size_t share = (ration->budget - ration->spent_whole) / 2;

		ration->pid = pid;
		ration->process_end = ration->spent_whole + share;
		ration->threads_end = ration->spent_whole + share / 2;
	}
	if (ration->spent_whole + record->size <=
	    (of_thread ? ration->threads_end : ration->process_end)) {
		ration->spent_whole += record->size;
		return DESCRIPTION_KEEP;
	}
	/* Descriptors are named when they are used anyway. */
	if (record->type == RECORD_NAME)
		return DESCRIPTION_ENOUGH;
	mark_partial(ration, pid);
	return ration->all_seen ? DESCRIPTION_ENOUGH : DESCRIPTION_LEAVE_OUT;
}

enum description_verdict ration_decide(struct ration *ration,
				       const struct perf_event_header *record)
{
	/* The kernel's records start with the process's id. A name is of the same process. */
	struct cursor in = record_body(record);
	uint32_t pid = record->type == RECORD_NAME ? ration->pid : cursor_u32(&in);
	bool answers = ration->answering && record->type == PERF_RECORD_MMAP2 &&
		       pid == ration->wanted[!ration->filling].processes[ration->answering - 1].pid;

	if (!ration->names_thread && !answers)
		return decide_whole(ration, pid, record);
	if (!ration->names_thread && !is_wanted(ration, record))
		return DESCRIPTION_LEAVE_OUT;
	ration->spent_needed += record->size;
	return ration->spent_needed <= ration->budget ? DESCRIPTION_KEEP : DESCRIPTION_ENOUGH;
}

/* Returns the process's index, or the count. */
static size_t find_process(const struct wanted_pages *wanted, uint32_t pid)
{
	size_t index = 0;

	while (index < wanted->process_count && wanted->processes[index].pid != pid)
		index++;
	return index;
}

/* /proc no longer shows what the samples pointed into, and no name is better than a wrong one. */
static void give_up_pages(struct ration *ration, uint32_t pid, uint64_t start, uint64_t end)
{
	for (struct wanted_pages *wanted = ration->wanted; wanted < ration->wanted + 2; wanted++) {
		size_t index = find_process(wanted, pid);
		size_t from = pages_before(wanted, index, start),
		       to = pages_before(wanted, index, end);

		memmove(wanted->pages + from, wanted->pages + to,
			(wanted->page_count - to) * sizeof(*wanted->pages));
		wanted->page_count -= to - from;
	}
}

void ration_see_record(struct ration *ration, const struct drain *drain,
		       const struct perf_event_header *record)
{
	struct mmap_record mapping;
	struct task_record task;
	struct comm_record comm;

	if (record == &drain_buffer(drain)->header)
		return; /* it was made from /proc */
	if (record->type == PERF_RECORD_FORK && task_record_parse(record, &task) &&
	    task.pid != task.parent_pid && is_partial(ration, task.parent_pid))
		mark_partial(ration, task.pid);
	if (record->type == PERF_RECORD_MMAP2 && mmap_record_parse(record, &mapping))
		give_up_pages(ration, mapping.pid, mapping.start, mapping.start + mapping.size);
	if (record->type == PERF_RECORD_COMM && comm_record_parse(record, &comm) && comm.exec)
		give_up_pages(ration, comm.pid, 0, USER_ADDRESS_END);
}

/* Gives the place of a key that is new since the last checkpoint, for marking it; or NULL. */
static uint64_t *unseen(struct ration *ration, uint64_t key)
{
	uint64_t *slot = &ration->seen[hash_u64(key) % RATION_SEEN];

	return *slot == key ? NULL : slot;
}

static void name_thread(struct ration *ration, struct drain *drain, const struct sample *sample,
			uint32_t tid)
{
	uint64_t key = USER_ADDRESS_END | tid, *slot = unseen(ration, key);

	if (!slot)
		return;
	*slot = key;
	ration->names_thread = true;
	drain_describe_thread(drain, (int)sample->pid, (int)tid, sample->time - 1);
	ration->names_thread = false;
}

struct pointing_sample {
	struct address_visitor visitor;
	struct ration *ration;
	const struct sample *sample;
};

/* When a table is full, the page is wanted at the next sample that points into it. */
static void want_page(struct address_visitor *visitor, uint64_t address)
{
	const struct pointing_sample *pointing =
		CONTAINER_OF(visitor, struct pointing_sample, visitor);
	const struct sample *sample = pointing->sample;
	struct wanted_pages *wanted = &pointing->ration->wanted[pointing->ration->filling];
	uint64_t key = (uint64_t)sample->pid << 42 ^ address >> PAGE_SHIFT;
	uint64_t *slot = unseen(pointing->ration, key);
	size_t index = slot ? find_process(wanted, sample->pid) : RATION_PROCESSES;

	if (index == RATION_PROCESSES || wanted->page_count == RATION_PAGES)
		return;
	if (index == wanted->process_count)
		wanted->processes[wanted->process_count++] =
			(struct wanting_process){ sample->pid, sample->tid, sample->time };

	size_t at = pages_before(wanted, index, address);

	memmove(wanted->pages + at + 1, wanted->pages + at,
		(wanted->page_count++ - at) * sizeof(*wanted->pages));
	wanted->pages[at] = key_of(index, address);
	*slot = key;
}

void ration_see_sample(struct ration *ration, struct drain *drain, const struct sample *sample)
{
	struct pointing_sample pointing = { { want_page, bit(PAGE_SHIFT), USER_ADDRESS_END },
					    ration,
					    sample };

	if (!sample->pid || !is_partial(ration, sample->pid))
		return;
	name_thread(ration, drain, sample, sample->pid);
	name_thread(ration, drain, sample, sample->tid);
	sample_visit_addresses(sample, drain_plan(drain)->arch, &pointing.visitor);
}

static void describe_wanted(struct ration *ration, struct drain *drain)
{
	struct wanted_pages *wanted = &ration->wanted[ration->filling];

	ration->filling = !ration->filling;
	for (size_t i = 0; i < wanted->process_count; i++) {
		const struct wanting_process process = wanted->processes[i];

		ration->answering = (uint32_t)i + 1;
		/* A main thread that has exited shows no mappings, and another may be gone. */
		if (!drain_describe_mappings(drain, (int)process.pid, (int)process.pid,
					     process.time - 1))
			drain_describe_mappings(drain, (int)process.pid, (int)process.tid,
						process.time - 1);
	}
	ration->answering = 0;
	wanted->process_count = wanted->page_count = 0;
}

/*
 * The mappings are dated before the samples that wanted them, and come after those in the stream.
 * So a reader must hold the samples back: it is told of one round after each answer, and no more.
 */
void ration_answer(struct ration *ration, struct drain *drain, bool urgent)
{
	const struct wanted_pages *wanted = &ration->wanted[ration->filling];
	bool due = wanted->process_count && (urgent || clock_now() >= ration->next_answer);

	drain_hold_rounds(drain, wanted->process_count && !due);
	if (!due)
		return;

	uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);

	describe_wanted(ration, drain);
	ration->next_answer =
		clock_now() + (clock_read(CLOCK_THREAD_CPUTIME_ID) - began) * ANSWER_PAUSE;
	if (ration->spent_needed > ration->budget && !ration->has_warned)
		notify(drain_plan(drain)->notifier, "the ring has no room for all the threads and "
						    "mappings that samples need, so "
						    "some get no names\nraise --size");
	ration->has_warned |= ration->spent_needed > ration->budget;
}

#include "device/modes/keep/ration.h"

#include <sys/mman.h>

#include "base/map.h"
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
	memset(ration->described, 0, sizeof(ration->described));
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

static uint64_t key_of(const struct wanted_pages *wanted, size_t index, uint64_t address)
{
	uint64_t page = min_u64(address, USER_ADDRESS_END) >> PAGE_SHIFT;

	return (uint64_t)index << INDEX_SHIFT | page >> wanted->coarseness;
}

static size_t keys_below(const struct wanted_pages *wanted, uint64_t key)
{
	return key ? count_up_to(wanted->pages, wanted->page_count, sizeof(key), key - 1) : 0;
}

/*
 * A process gets at most half of what is left, and its threads half of that. Threads are slow to
 * read, so they get less where the process did not fit the last time.
 */
static enum description_verdict decide_whole(struct ration *ration, uint32_t pid,
					     const struct perf_event_header *record)
{
	bool of_thread = record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_COMM;

	if (pid != ration->pid) {
		size_t share = (ration->budget - ration->spent_whole) / 2;

		ration->pid = pid;
		ration->process_end = ration->spent_whole + share;
		ration->threads_end =
			ration->spent_whole + share / (is_partial(ration, pid) ? 16 : 2);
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

	if (!ration->is_needed)
		return decide_whole(ration, pid, record);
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

static void note_change(struct ration *ration, const struct drain *drain,
			const struct perf_event_header *record, struct mapping_change change)
{
	struct record_origin origin;

	if (!is_partial(ration, change.pid) || !drain_record_origin(drain, record, &origin))
		return;

	struct mapping_change *oldest = &ration->changes[ration->change_count++ % RATION_CHANGES];
	uint64_t *forgotten = &ration->forgotten[oldest->pid % RATION_PID_GROUPS];

	*forgotten = max_u64(*forgotten, oldest->time);
	*oldest = change;
	oldest->time = origin.time;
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
	if (record->type == PERF_RECORD_MMAP2 && mmap_record_parse(record, &mapping) &&
	    mapping.path[0] == '/' && mapping.path[1] != '/')
		note_change(ration, drain, record,
			    (struct mapping_change){ mapping.pid, mapping.start,
						     mapping.start + mapping.size, 0 });
	if (record->type == PERF_RECORD_COMM && comm_record_parse(record, &comm) && comm.exec)
		note_change(ration, drain, record,
			    (struct mapping_change){ comm.pid, 0, UINT64_MAX, 0 });
}

/* Whether it is new since the last checkpoint. From now on it is not. */
static bool is_undescribed(struct ration *ration, uint64_t key)
{
	uint64_t *slot = &ration->described[hash_u64(key) % COUNT_OF(ration->described)];
	bool is_new = *slot != key;

	*slot = key;
	return is_new;
}

static void name_thread(struct ration *ration, struct drain *drain, const struct sample *sample,
			uint32_t tid)
{
	if (!is_undescribed(ration, tid))
		return;
	ration->is_needed = true;
	drain_describe_thread(drain, (int)sample->pid, (int)tid, sample->time - 1);
	ration->is_needed = false;
}

/* Stacks full of pointers to data fill the table. Neighbours are then joined, so none is lost. */
static void coarsen(struct wanted_pages *wanted)
{
	const uint64_t page_mask = bit(INDEX_SHIFT) - 1;
	size_t kept = 0;

	for (size_t i = 0; i < wanted->page_count; i++) {
		uint64_t key =
			(wanted->pages[i] & ~page_mask) | (wanted->pages[i] & page_mask) >> 1;

		if (!kept || wanted->pages[kept - 1] != key)
			wanted->pages[kept++] = key;
	}
	wanted->page_count = kept;
	wanted->coarseness++;
}

struct pointing_sample {
	struct address_visitor visitor;
	struct ration *ration;
	const struct sample *sample;
};

/* With too many processes, the page is wanted at the next sample that points into it. */
static void want_page(struct address_visitor *visitor, uint64_t address)
{
	const struct pointing_sample *pointing =
		CONTAINER_OF(visitor, struct pointing_sample, visitor);
	const struct sample *sample = pointing->sample;
	struct wanted_pages *wanted = &pointing->ration->wanted[pointing->ration->filling];
	uint64_t key = (uint64_t)sample->pid << 42 ^ address >> PAGE_SHIFT;
	uint64_t *seen = &pointing->ration->seen[hash_u64(key) % RATION_SEEN];
	size_t index = *seen != key ? find_process(wanted, sample->pid) : RATION_PROCESSES;

	if (index == RATION_PROCESSES)
		return;
	*seen = key;
	if (index == wanted->process_count)
		wanted->processes[wanted->process_count++] =
			(struct wanting_process){ sample->pid, sample->tid, sample->time };
	wanted->processes[index].time = min_u64(wanted->processes[index].time, sample->time);
	while (wanted->page_count == RATION_PAGES)
		coarsen(wanted);
	key = key_of(wanted, index, address);

	size_t at = keys_below(wanted, key);

	if (at < wanted->page_count && wanted->pages[at] == key)
		return;
	array_insert(wanted->pages, wanted->page_count++, sizeof(key), at, &key);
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

/* One reading of a process's mappings. */
struct answer {
	struct ration *ration;
	const struct wanted_pages *wanted;
	size_t index; /* of the process in that */

	/* The ration's, when the reading began. */
	size_t change_count;
	uint64_t forgotten;
};

/*
 * A mapping is dated before the samples that wanted it, but not before it was made: those samples
 * may have been in another file at its place. Gives 0 if it may have been replaced since it was
 * read.
 */
static uint64_t date_of(const struct answer *answer, const struct mmap_record *mapping)
{
	const struct ration *ration = answer->ration;
	uint64_t forgotten = ration->forgotten[mapping->pid % RATION_PID_GROUPS];
	uint64_t time = max_u64(answer->wanted->processes[answer->index].time - 1, forgotten);
	size_t count = min_u64(ration->change_count, RATION_CHANGES);

	if (ration->change_count - answer->change_count > RATION_CHANGES &&
	    forgotten != answer->forgotten)
		return 0;
	for (size_t i = ration->change_count - count; i < ration->change_count; i++) {
		const struct mapping_change *change = &ration->changes[i % RATION_CHANGES];

		if (change->pid != mapping->pid || change->end <= mapping->start ||
		    change->start >= mapping->start + mapping->size)
			continue;
		if (i >= answer->change_count)
			return 0;
		time = max_u64(time, change->time);
	}
	return time;
}

static bool put_if_wanted(void *context, struct drain *drain, const struct mmap_record *mapping)
{
	const struct answer *answer = context;
	const struct wanted_pages *wanted = answer->wanted;
	struct ration *ration = answer->ration;
	const uint64_t identity[] = { mapping->pid, mapping->start, mapping->size,
				      mapping->file.inode };
	uint64_t last = key_of(wanted, answer->index, mapping->start + mapping->size - 1);

	/* Data comes only where it shows whose the code before it is. */
	if ((mapping->protection & PROT_EXEC) &&
	    keys_below(wanted, key_of(wanted, answer->index, mapping->start)) ==
		    keys_below(wanted, last + 1))
		return true;
	drain_take_records(drain); /* they tell whether it has only just been made */

	uint64_t time = date_of(answer, mapping);

	if (!time || !is_undescribed(ration, hash_bytes(identity, sizeof(identity))))
		return true;
	ration->is_needed = true;

	bool goes_on = drain_put_description(drain, drain_build_mapping(drain, mapping, time));

	ration->is_needed = false;
	return goes_on;
}

static void describe_wanted(struct ration *ration, struct drain *drain)
{
	struct wanted_pages *wanted = &ration->wanted[ration->filling];

	ration->filling = !ration->filling;
	for (size_t i = 0; i < wanted->process_count; i++) {
		int pid = (int)wanted->processes[i].pid, tid = (int)wanted->processes[i].tid;
		struct answer answer = { ration, wanted, i, ration->change_count,
					 ration->forgotten[(unsigned)pid % RATION_PID_GROUPS] };

		/* A main thread that has exited shows no mappings, and another may be gone. */
		if (!drain_visit_mappings(drain, pid, pid, put_if_wanted, &answer))
			drain_visit_mappings(drain, pid, tid, put_if_wanted, &answer);
	}
	wanted->process_count = wanted->page_count = wanted->coarseness = 0;
}

/*
 * The mappings are dated before the samples that wanted them, and come after those in the stream.
 * So a reader must hold the samples back: it is told of one round after each answer, and no more.
 */
void ration_answer(struct ration *ration, struct drain *drain, bool urgent)
{
	const struct wanted_pages *wanted = &ration->wanted[ration->filling];
	bool due = wanted->process_count &&
		   (urgent || wanted->process_count > RATION_PROCESSES / 4 * 3 ||
		    clock_now() >= ration->next_answer);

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

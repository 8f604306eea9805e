#include "device/features/embed/unsampled.h"

#include "base/sort.h"
#include "device/kernel/mapped_file.h"

#define PAGE_SHIFT 12
#define ADDRESS_BITS 39 /* pointer authentication may use any above these */

static uint64_t key_of(uint32_t pid, uint64_t address)
{
	return (uint64_t)pid << 32 | (address & (bit(ADDRESS_BITS) - 1)) >> PAGE_SHIFT;
}

static size_t first_from(const struct unsampled *table, uint64_t key)
{
	return key ? count_up_to(table->ranges, table->count, sizeof(*table->ranges), key - 1) : 0;
}

static size_t first_after(const struct unsampled *table, uint32_t pid)
{
	return first_from(table, key_of(pid, 0) | UINT32_MAX);
}

static void remove_ranges(struct unsampled *table, size_t from, size_t to)
{
	memmove(table->ranges + from, table->ranges + to,
		(table->count - to) * sizeof(*table->ranges));
	table->count -= to - from;
}

static bool is_sampled(const struct unsampled *table, const struct unsampled_range *range)
{
	return table->sampled[range->slot / 64] & bit(range->slot % 64);
}

static void mark(struct unsampled *table, const struct unsampled_range *range)
{
	if (!is_sampled(table, range) && table->touched(table->context, range->slot))
		table->sampled[range->slot / 64] |= bit(range->slot % 64);
}

/* An exit may be that of the main thread alone, so its ranges stay while there is room. */
static void drop_stale(struct unsampled *table)
{
	size_t kept = 0;

	for (size_t i = 0; i < table->count; i++) {
		if (!table->ranges[i].exited && !is_sampled(table, &table->ranges[i]))
			table->ranges[kept++] = table->ranges[i];
	}
	table->count = kept;
}

static void add(struct unsampled *table, struct unsampled_range range)
{
	if (is_sampled(table, &range))
		return;
	if (table->count == UNSAMPLED_RANGES)
		drop_stale(table);

	size_t at = first_from(table, range.first);

	/* Of two ranges that overlap, the search finds only one, so the other's file counts now. */
	for (size_t i = at - (at > 0); i < table->count; i++) {
		const struct unsampled_range *old = &table->ranges[i];

		if (old->first >= range.first + range.pages)
			break;
		if (old->first + old->pages > range.first) {
			if (old->slot != range.slot || old->first != range.first ||
			    old->pages < range.pages)
				mark(table, &range);
			return;
		}
	}
	if (table->count == UNSAMPLED_RANGES) {
		mark(table, &range);
		return;
	}
	array_insert(table->ranges, table->count++, sizeof(range), at, &range);
}

static void forget_process(struct unsampled *table, uint32_t pid)
{
	remove_ranges(table, first_from(table, key_of(pid, 0)), first_after(table, pid));
}

static void see_task(struct unsampled *table, uint32_t type, const struct task_record *task)
{
	uint32_t pid = type == PERF_RECORD_FORK ? task->parent_pid : task->pid;

	if (type == PERF_RECORD_FORK)
		forget_process(table, task->pid);
	/* Adding moves the ranges, so each is looked up afresh. */
	for (size_t at = first_from(table, key_of(pid, 0));
	     at < table->count && table->ranges[at].first >> 32 == pid;) {
		struct unsampled_range range = table->ranges[at];
		uint64_t next = range.first + 1;

		range.first = key_of(task->pid, 0) | (uint32_t)range.first;
		range.exited = false;
		if (type == PERF_RECORD_FORK)
			add(table, range);
		else
			table->ranges[at].exited = true;
		at = first_from(table, next);
	}
}

uint16_t unsampled_slot_of(const struct mmap_record *mapping)
{
	return mapped_file_hash(mapping) % SAMPLED_SLOTS;
}

void unsampled_see_record(struct unsampled *table, const struct perf_event_header *record)
{
	struct mmap_record mapping;
	struct task_record task;
	struct comm_record comm;

	if (mapped_file_parse(record, &mapping))
		add(table,
		    (struct unsampled_range){ .first = key_of(mapping.pid, mapping.start),
					      .pages = (uint32_t)(mapping.size >> PAGE_SHIFT),
					      .slot = unsampled_slot_of(&mapping) });
	else if ((record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) &&
		 task_record_parse(record, &task) && task.pid == task.tid && !task.existing)
		see_task(table, record->type, &task);
	else if (record->type == PERF_RECORD_COMM && comm_record_parse(record, &comm) && comm.exec)
		forget_process(table, comm.pid);
}

/* The ranges of one sample's process. */
struct process_ranges {
	struct address_visitor visitor;
	struct unsampled *table;
	const struct unsampled_range *items;
	size_t count;
	uint32_t pid;
};

static void see_address(struct address_visitor *visitor, uint64_t address)
{
	const struct process_ranges *process =
		CONTAINER_OF(visitor, struct process_ranges, visitor);
	uint64_t key = key_of(process->pid, address);
	size_t below = count_up_to(process->items, process->count, sizeof(*process->items), key);

	if (below && key - process->items[below - 1].first < process->items[below - 1].pages)
		mark(process->table, &process->items[below - 1]);
}

void unsampled_see_sample(struct unsampled *table, const struct sample *sample,
			  const struct arch *arch)
{
	size_t first = first_from(table, key_of(sample->pid, 0));
	size_t end = first_after(table, sample->pid);
	struct process_ranges process = { { see_address, bit(PAGE_SHIFT), USER_ADDRESS_END },
					  table,
					  table->ranges + first,
					  end - first,
					  sample->pid };

	if (first < end)
		sample_visit_addresses(sample, arch, &process.visitor);
}

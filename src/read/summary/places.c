#include "read/summary/places.h"

#include <sys/mman.h>

#include "base/sort.h"
#include "base/text.h"

#define KERNEL_PATH "[kernel.kallsyms]"
#define MOST_RANGES 4096 /* for one process; the older half is then forgotten */

struct place_range {
	uint64_t start;
	uint64_t size;
	struct place_module *module;
};

/* The executable mappings of one process. Where two overlap, the later one holds. */
struct space {
	VECTOR(struct place_range) ranges;
};

static struct place_module *find_module(struct places *places, const struct module_record *identity)
{
	const char *path = string_pool_add(&places->strings, identity->path);
	uint64_t key = identity->build_id.size
			       ? hash_bytes(identity->build_id.bytes, identity->build_id.size)
			       : identity->file.inode;
	union map_value *slot = map_slot(&places->modules_by_key, (uintptr_t)path, key);

	if (!slot->pointer) {
		struct place_module *module = HEAP_NEW(struct place_module);

		module->identity = *identity;
		module->identity.path = path;
		slot->pointer = *VECTOR_ADD(&places->modules) = module;
	}
	return slot->pointer;
}

static struct place_thread *find_thread(struct places *places, uint32_t pid, uint32_t tid)
{
	union map_value *slot = map_slot(&places->threads_by_tid, tid, pid);

	if (!slot->pointer) {
		struct place_thread *thread = HEAP_NEW(struct place_thread);

		*thread = (struct place_thread){ pid, tid, tid ? "" : "swapper", 0, 0 };
		slot->pointer = *VECTOR_ADD(&places->threads) = thread;
	}
	return slot->pointer;
}

static struct space *find_space(struct places *places, uint32_t pid)
{
	union map_value *slot = map_slot(&places->spaces_by_pid, pid, 0);

	if (!slot->pointer)
		slot->pointer = HEAP_NEW(struct space);
	return slot->pointer;
}

static void see_mapping(struct places *places, const struct mmap_record *mapping)
{
	struct module_record identity = { .file = mapping->file,
					  .kernel = mapping->kernel,
					  .build_id = mapping->build_id,
					  .path = mapping->path };
	struct space *space = find_space(places, mapping->kernel ? KERNEL_PID : mapping->pid);

	if (text_after(identity.path, KERNEL_PATH))
		identity.path = KERNEL_PATH;

	struct place_module *module = find_module(places, &identity);

	module->mapped = true;
	if (space->ranges.count == MOST_RANGES) {
		space->ranges.count = MOST_RANGES / 2;
		memcpy(space->ranges.items, space->ranges.items + MOST_RANGES / 2,
		       MOST_RANGES / 2 * sizeof(struct place_range));
	}
	*VECTOR_ADD(&space->ranges) = (struct place_range){ mapping->start, mapping->size, module };
}

static void see_fork(struct places *places, const struct task_record *task)
{
	const char *comm = find_thread(places, task->parent_pid, task->parent_tid)->comm;

	if (task->existing)
		return;
	if (!*comm)
		comm = find_thread(places, task->parent_pid, task->parent_pid)->comm;
	find_thread(places, task->pid, task->tid)->comm = comm;
	if (task->pid == task->parent_pid)
		return;

	const struct space *parent = find_space(places, task->parent_pid);
	struct space *child = find_space(places, task->pid);

	for (size_t i = 0; i < parent->ranges.count && child->ranges.count < MOST_RANGES; i++)
		*VECTOR_ADD(&child->ranges) = parent->ranges.items[i];
}

void places_see(struct places *places, const struct perf_event_header *record)
{
	struct mmap_record mapping;
	struct comm_record comm;
	struct task_record task;
	struct module_record module;

	if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) {
		if (mmap_record_parse(record, &mapping) && (mapping.protection & PROT_EXEC))
			see_mapping(places, &mapping);
	} else if (record->type == PERF_RECORD_COMM && comm_record_parse(record, &comm)) {
		find_thread(places, comm.pid, comm.tid)->comm =
			string_pool_add(&places->strings, comm.name);
	} else if (record->type == PERF_RECORD_FORK && task_record_parse(record, &task)) {
		see_fork(places, &task);
	} else if (record->type == RECORD_MODULE && module_record_parse(record, &module)) {
		/* Kept under the file's identity, which is how its mappings name it. */
		const struct module_record key = { .file = module.file, .path = module.path };
		struct module_record *identity = &find_module(places, &key)->identity;

		module.path = identity->path;
		*identity = module;
	}
}

static struct place_module *module_of(struct places *places, const struct sample *sample)
{
	bool kernel = (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	const struct space *space = find_space(places, kernel ? KERNEL_PID : sample->pid);

	for (size_t i = space->ranges.count; i--;) {
		const struct place_range *range = &space->ranges.items[i];

		if (sample->ip - range->start < range->size)
			return range->module;
	}
	if (!kernel)
		return NULL;

	struct place_module *module =
		find_module(places, &(struct module_record){ .kernel = true, .path = KERNEL_PATH });

	module->mapped = true;
	return module;
}

void places_see_sample(struct places *places, const struct sample *sample, uint64_t weight)
{
	struct place_module *module = module_of(places, sample);
	struct place_thread *thread = find_thread(places, sample->pid, sample->tid);

	thread->samples++;
	thread->weight += weight;
	if (module) {
		module->samples++;
		module->weight += weight;
	}
}

/*
 * A module is first known by its inode, and its build id may come later. This moves its samples to
 * the module with that path and build id, and returns whether that is another one.
 */
static bool merge_module(struct places *places, struct place_module *module)
{
	struct module_record *identity = &module->identity;
	const struct place_module *any_file =
		map_get(&places->modules_by_key, (uintptr_t)identity->path, 0).pointer;

	if (!identity->build_id.size && any_file)
		identity->build_id = any_file->identity.build_id;

	struct place_module *same =
		identity->build_id.size ? find_module(places, identity) : module;

	if (same == module)
		return false;
	same->mapped = true;
	same->samples += module->samples;
	same->weight += module->weight;
	return true;
}

static int compare_modules(const void *a, const void *b)
{
	const struct place_module *first = *(struct place_module *const *)a;
	const struct place_module *second = *(struct place_module *const *)b;

	if (first->samples != second->samples)
		return compare_u64(second->samples, first->samples);
	return strcmp(first->identity.path, second->identity.path);
}

static int compare_threads(const void *a, const void *b)
{
	const struct place_thread *first = *(struct place_thread *const *)a;
	const struct place_thread *second = *(struct place_thread *const *)b;

	if (first->samples != second->samples)
		return compare_u64(second->samples, first->samples);
	return compare_u64(first->tid, second->tid);
}

void places_finish(struct places *places)
{
	size_t kept = 0;

	for (size_t i = 0; i < places->modules.count; i++) {
		struct place_module *module = places->modules.items[i];

		if (module->mapped && merge_module(places, module))
			module->mapped = false;
	}
	for (size_t i = 0; i < places->modules.count; i++) {
		if (places->modules.items[i]->mapped)
			places->modules.items[kept++] = places->modules.items[i];
	}
	places->modules.count = kept;
	if (kept)
		qsort(places->modules.items, kept, sizeof(void *), compare_modules);
	if (places->threads.count)
		qsort(places->threads.items, places->threads.count, sizeof(void *),
		      compare_threads);
}

static void free_space(void *value)
{
	struct space *space = value;

	free(space->ranges.items);
	free(space);
}

void places_free(struct places *places)
{
	map_free_values(&places->modules_by_key, free);
	map_free_values(&places->threads_by_tid, free);
	map_free_values(&places->spaces_by_pid, free_space);
	string_pool_free(&places->strings);
	free(places->modules.items);
	free(places->threads.items);
}

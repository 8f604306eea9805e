#include "read/summary/places.h"

#include <sys/mman.h>

#include "base/sort.h"
#include "base/text.h"

#define KERNEL_PATH "[kernel.kallsyms]"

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

		thread->pid = pid;
		thread->tid = tid;
		thread->comm = tid ? "" : "swapper";
		slot->pointer = *VECTOR_ADD(&places->threads) = thread;
	}
	return slot->pointer;
}

static struct range_tree **code_of(struct places *places, bool kernel, uint32_t pid)
{
	return kernel || pid == KERNEL_PID ? &places->kernel_code
					   : &find_thread(places, pid, pid)->code;
}

static void see_mapping(struct places *places, const struct mmap_record *mapping)
{
	struct module_record identity = { .file = mapping->file,
					  .kernel = mapping->kernel,
					  .build_id = mapping->build_id,
					  .path = mapping->path };

	if (text_after(identity.path, KERNEL_PATH))
		identity.path = KERNEL_PATH;

	struct place_module *module =
		map_get(&places->members, mapping->file.inode, mapping->offset).pointer;

	/* Another file system may have the same inode. */
	if (!module || !text_after(module->identity.path, identity.path))
		module = find_module(places, &identity);
	module->mapped = true;
	range_tree_set(code_of(places, mapping->kernel, mapping->pid), mapping->start,
		       mapping->size, module);
}

static void set_code(struct place_thread *process, struct range_tree *code)
{
	range_tree_release(process->code);
	process->code = code;
	process->others = 0;
	process->has_exited = false;
}

static void see_fork(struct places *places, const struct task_record *task)
{
	const char *comm = find_thread(places, task->parent_pid, task->parent_tid)->comm;
	struct place_thread *parent = find_thread(places, task->parent_pid, task->parent_pid);
	struct place_thread *process = find_thread(places, task->pid, task->pid);

	process->others += task->tid != task->pid;
	if (task->existing)
		return;
	find_thread(places, task->pid, task->tid)->comm = *comm ? comm : parent->comm;
	/* In a perf.data, a child's own mappings may come before its fork. */
	if (task->tid == task->pid && (!process->code || process->has_exited))
		set_code(process, range_tree_copy(parent->code));
}

static bool has_ended(const struct place_thread *process)
{
	return process->has_exited && process->others <= 0;
}

static void see_exit(struct places *places, const struct task_record *task)
{
	struct place_thread *process = find_thread(places, task->pid, task->pid);

	if (task->tid == task->pid)
		process->has_exited = true;
	else
		process->others--;
	if (!has_ended(process))
		return;

	struct place_thread **oldest = &places->ended[places->ended_count++ % PLACES_ENDED];

	if (*oldest && has_ended(*oldest))
		set_code(*oldest, NULL);
	*oldest = process;
}

/* Kept under the file's identity, which is how its mappings name it. */
static void see_module(struct places *places, struct module_record *record)
{
	const struct module_record key = { .file = record->file, .path = record->path };
	struct place_module *module = find_module(places, &key);

	record->path = module->identity.path;
	if (record->build_id.size || record->fingerprint > LOST_FINGERPRINT)
		module->identity = *record;
	if (record->member_start)
		map_slot(&places->members, record->file.inode, record->offset)->pointer = module;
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
	} else if ((record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) &&
		   task_record_parse(record, &task)) {
		(record->type == PERF_RECORD_FORK ? see_fork : see_exit)(places, &task);
	} else if (record->type == RECORD_MODULE && module_record_parse(record, &module)) {
		see_module(places, &module);
	}
}

static struct place_module *module_of(struct places *places, const struct sample *sample)
{
	bool kernel = (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	struct place_module *module =
		range_tree_get(*code_of(places, kernel, sample->pid), sample->ip);

	if (module || !kernel)
		return module;
	module =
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

static void free_thread(void *thread)
{
	range_tree_release(((struct place_thread *)thread)->code);
	free(thread);
}

void places_free(struct places *places)
{
	map_free_values(&places->modules_by_key, free);
	map_free_values(&places->threads_by_tid, free_thread);
	range_tree_release(places->kernel_code);
	map_free(&places->members);
	string_pool_free(&places->strings);
	free(places->modules.items);
	free(places->threads.items);
}

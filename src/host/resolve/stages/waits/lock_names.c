#include "host/resolve/stages/waits/lock_names.h"

#include <inttypes.h>

#include "base/text.h"

/* The flags of lock:contention_begin. */
enum {
	LOCK_SPINS = 1 << 0,
	LOCK_READS = 1 << 1,
	LOCK_WRITES = 1 << 2,
	LOCK_REAL_TIME = 1 << 3,
	LOCK_PER_CPU = 1 << 4,
	LOCK_MUTEX = 1 << 5,
};

static const char *with_offset(struct lock_names *names, const char *name, uint64_t offset)
{
	text_format(names->text, sizeof(names->text), offset ? "%s+0x%" PRIx64 : "%s", name,
		    offset);
	return names->text;
}

const char *lock_name_in_process(struct lock_names *names, const struct thread *thread,
				 uint64_t address)
{
	struct data_name found = stage_data_name(names->host, thread, address);

	if (found.name)
		return with_offset(names, found.name, found.offset);
	if (found.module)
		return with_offset(names, text_base_name(found.module->path), found.offset);
	text_format(names->text, sizeof(names->text), "0x%" PRIx64, address);
	return names->text;
}

static const char *kind_of(uint32_t flags)
{
	if (flags & LOCK_MUTEX)
		return "mutex";
	if (flags & LOCK_PER_CPU)
		return "percpu rwsem";
	if (flags & (LOCK_READS | LOCK_WRITES))
		return flags & (LOCK_SPINS | LOCK_REAL_TIME) ? "rwlock" : "rwsem";
	if (flags & LOCK_REAL_TIME)
		return "rt mutex";
	return flags & LOCK_SPINS ? "spinlock" : "semaphore";
}

/* Whether the name, without its leading underscores, starts with one of the prefixes. */
static bool starts_with_any(const char *name, const char *const *prefixes)
{
	name += strspn(name, "_");
	while (*prefixes && !text_after(name, *prefixes))
		prefixes++;
	return *prefixes;
}

/* NULL where the kernel gives a tracepoint no frames beyond its own, as on 32-bit Arm. */
static const char *caller_of_lock(struct stack stack)
{
	static const char *const locking[] = { "mutex_",   "rwsem_",	     "down",
					       "raw_spin", "raw_read",	     "raw_write",
					       "queued_",  "native_queued_", "pv_queued_",
					       "rt_",	   "percpu_down",    "percpu_rwsem",
					       "ww_mutex", "trace_",	     NULL };

	for (size_t i = 0; i < stack.count && stack.frames[i]->kernel; i++) {
		const char *name = stack.frames[i]->function->name;

		if (name && !starts_with_any(name, locking))
			return name;
	}
	return NULL;
}

/* Without CONFIG_KALLSYMS_ALL, the nearest symbol below any data is one that marks a section. */
static bool marks_section(const char *name)
{
	static const char *const marks[] = { "etext",	   "einittext", "sdata",    "edata",
					     "end",	   "start_",	"stop_",    "bss_",
					     "init_begin", "init_end",	"per_cpu_", NULL };

	return name[0] == '_' && starts_with_any(name, marks);
}

const char *lock_name_in_kernel(struct lock_names *names, uint64_t address, uint32_t flags,
				struct stack waiter)
{
	struct data_name found = stage_data_name(names->host, NULL, address);

	if (found.name && !marks_section(found.name))
		return with_offset(names, found.name, found.offset);

	const char *kind = kind_of(flags);
	union map_value *slot = map_slot(&names->unnamed, address, (uintptr_t)kind);

	if (!slot->pointer) {
		const char *caller = caller_of_lock(waiter);

		if (caller)
			text_format(names->text, sizeof(names->text), "%s in %s", kind, caller);
		else
			text_format(names->text, sizeof(names->text), "%s at 0x%" PRIx64, kind,
				    address);
		slot->pointer = heap_text(names->text);
	}
	return slot->pointer;
}

void lock_names_free(struct lock_names *names)
{
	map_free_values(&names->unnamed, free);
}

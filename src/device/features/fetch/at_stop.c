#include "device/features/fetch/at_stop.h"

#include <sys/mman.h>

#include "base/heap.h"
#include "device/features/fetch/program.h"
#include "device/kernel/other_thread.h"
#include "device/samplers/ptrace/tracer.h"

#define ORIGIN_SLOTS 256
#define NOT_MAPPED UINTPTR_MAX

const bool has_fetch_hook = true;

struct stop_reader {
	struct fetched_value values[MAX_FETCHES];
	/* Where a process has a file's start, until its mappings change. A collision evicts. */
	struct known_origin {
		int pid;
		uint32_t telling;
		uint32_t inode;
		uintptr_t address;
	} origins[ORIGIN_SLOTS];
};

static uintptr_t find_origin(struct stop_reader *reader, const struct traced_task *task,
			     uint32_t inode)
{
	const struct traced_task *process = task->process;
	struct known_origin *known =
		&reader->origins[((uint32_t)process->tid + inode) % ORIGIN_SLOTS];
	struct mmap_record mapping;
	struct line_reader maps;

	if (known->pid == process->tid && known->telling == process->telling &&
	    known->inode == inode)
		return known->address;
	if (!line_reader_open(&maps, procfs(), proc_path(task->tid, "maps").text))
		return NOT_MAPPED;
	*known = (struct known_origin){ process->tid, process->telling, inode, NOT_MAPPED };
	for (char *line; known->address == NOT_MAPPED && (line = line_reader_next(&maps));) {
		if (proc_maps_parse(line, &mapping) && (mapping.protection & PROT_EXEC) &&
		    (uint32_t)mapping.file.inode == inode)
			known->address = (uintptr_t)(mapping.start - mapping.offset);
	}
	line_reader_close(&maps);
	return known->address;
}

/* Returns how many bytes of the value could be read. */
static size_t read_value(const struct fetch *fetch, unsigned word_size, int tid, uintptr_t address,
			 uint8_t *out)
{
	for (unsigned level = 0;; level++) {
		address += (uintptr_t)fetch->offsets[level];
		if (word_size == 4)
			address = (uint32_t)address;
		if (level + 1 == fetch->depth)
			return other_thread_read(tid, address, out, fetch->item.size);
		if (other_thread_read(tid, address, &address, word_size) < word_size)
			return 0;
	}
}

static void see_sample(struct tracer *tracer, struct traced_task *task, struct sample *sample)
{
	const struct event_spec *spec = tracer->setup.events->events;
	const struct fetch_plan *plan = spec->fetches;
	struct stop_reader *reader = spec->provider_data;
	struct fetched_value *value = reader->values;

	for (const struct fetch *fetch = plan->items; fetch < plan->items + plan->count; fetch++) {
		if (!fetch_needs_program(fetch))
			continue;

		uint64_t root;
		uintptr_t origin = fetch->root == ROOT_GLOBAL
					   ? find_origin(reader, task, (uint32_t)fetch->file.inode)
					   : 0;

		value->status = 0;
		if (origin != NOT_MAPPED && fetch_root_in(fetch, &sample->user, &root))
			value->status = (int32_t)read_value(fetch, plan->arch->word_size, task->tid,
							    origin + (uintptr_t)root, value->bytes);
		value++;
	}
	sample->raw = (struct bytes){ (const uint8_t *)reader->values,
				      (size_t)(value - reader->values) * sizeof(*value) };
}

int at_stop_plan(struct event_plan *recording, struct event_spec *spec, struct error *err)
{
	struct fetch_plan *plan = spec->fetches;

	for (const struct fetch *fetch = plan->items; fetch < plan->items + plan->count; fetch++) {
		if (!fetch->in_kernel)
			continue;
		perf_lack_refuse(recording->events.perf_lack, "reading the kernel",
				 " and CONFIG_BPF_EVENTS", err);
		error_prefix(err, "--fetch %s", fetch->item.name);
		return -1;
	}
	plan->at_stop = true;
	spec->provider_data = HEAP_NEW(struct stop_reader);
	recording->tracer.see_sample = see_sample;
	return 0;
}

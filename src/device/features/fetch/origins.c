#include "device/features/fetch/origins.h"

#include <sys/mman.h>

#include "device/kernel/bpf/bpf.h"

static bool is_code_of(const struct mmap_record *mapping, const struct fetch_file *file)
{
	if (!(mapping->protection & PROT_EXEC))
		return false;
	return mapping->build_id.size ? build_id_equal(&mapping->build_id, &file->build_id)
				      : mapping->file.inode == file->inode;
}

static void follow_file(int map, const struct fetch_file *file,
			const struct perf_event_header *record)
{
	struct origin_key key = { .inode = (uint32_t)file->inode };
	struct mmap_record mapping;
	struct task_record task;
	struct comm_record comm;
	uint64_t origin;
	bool known = false;

	if (record->type == PERF_RECORD_MMAP2 && mmap_record_parse(record, &mapping) &&
	    is_code_of(&mapping, file)) {
		key.pid = mapping.pid;
		origin = mapping.start - mapping.offset;
		known = true;
	} else if (record->type == PERF_RECORD_FORK && task_record_parse(record, &task) &&
		   task.pid != task.parent_pid && !task.existing) {
		key.pid = task.parent_pid;
		known = bpf_element(BPF_MAP_LOOKUP_ELEM, map, &key, &origin);
		key.pid = task.pid;
	} else if (record->type == PERF_RECORD_COMM && comm_record_parse(record, &comm) &&
		   comm.exec) {
		key.pid = comm.pid;
	} else {
		return;
	}
	bpf_element(known ? BPF_MAP_UPDATE_ELEM : BPF_MAP_DELETE_ELEM, map, &key,
		    known ? &origin : NULL);
	key.pid = LATEST_PROCESS;
	if (known)
		bpf_element(BPF_MAP_UPDATE_ELEM, map, &key, &origin);
}

bool origins_confirm(const struct fetch_setup *setup, const struct fetch_file *file, uint32_t pid,
		     uint64_t used)
{
	const struct origin_key key = { pid, (uint32_t)file->inode };
	uint64_t origin = 0;

	return bpf_element(BPF_MAP_LOOKUP_ELEM, setup->maps.origins, &key, &origin) &&
	       origin == used;
}

void origins_see(const struct fetch_setup *setup, const struct perf_event_header *record)
{
	for (size_t i = 0; i < setup->file_count; i++)
		follow_file(setup->maps.origins, &setup->files[i], record);
}

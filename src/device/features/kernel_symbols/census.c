#include "device/features/kernel_symbols/census.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.h"
#include "device/features/kernel_symbols/layout.h"
#include "device/kernel/bpf/bpf.h"
#include "device/kernel/procfs.h"

/* A module that is loaded again goes to the top of the list. */
#define NEWEST_MODULES 8

static void count_modules(uint32_t *groups)
{
	struct listed_kernel_module module;
	struct line_reader reader;
	char path[80];

	if (!line_reader_open(&reader, procfs(), "modules"))
		return;
	for (unsigned i = 0; kernel_module_next(&reader, &module); i++) {
		unsigned group = kernel_module_group(module.name);
		struct stat folder;

		/* Its folder's inode differs each time, even if all else is as before. */
		text_format(path, sizeof(path), "/sys/module/%s", module.name);
		if (i >= NEWEST_MODULES || fstatat(AT_FDCWD, path, &folder, 0) < 0)
			folder.st_ino = 0;
		groups[group] += (uint32_t)(module.start + folder.st_ino);
		if (!module.is_live)
			groups[KERNEL_GROUP_OTHER] += (uint32_t)module.start;
	}
	line_reader_close(&reader);
}

/* Ids count up, so this tells how many programs have gone, also those that were never listed. */
static uint32_t count_lost_programs(struct kernel_census *census)
{
	union bpf_attr attr;
	uint32_t alive = 0;

	for (bpf_cleared(&attr); bpf_call(BPF_PROG_GET_NEXT_ID, &attr) == 0; alive++)
		attr.start_id = attr.next_id;
	if (attr.start_id > census->newest_program)
		census->newest_program = attr.start_id;
	return census->newest_program - alive;
}

uint64_t kernel_census_take(struct kernel_census *census)
{
	uint32_t groups[KERNEL_GROUPS] = { 0 };
	uint64_t changed = 0;

	count_modules(groups);
	groups[KERNEL_GROUP_OTHER] += count_lost_programs(census);
	for (unsigned i = 0; i < KERNEL_GROUPS; i++) {
		changed |= (uint64_t)(groups[i] != census->groups[i]) << i;
		census->groups[i] = groups[i];
	}
	return changed;
}

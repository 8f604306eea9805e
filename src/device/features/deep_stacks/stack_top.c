#include "device/features/deep_stacks/stack_top.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/text.h"
#include "device/kernel/procfs.h"

#define FIRST_SP_FIELD 28 /* of /proc/PID/stat, in which the name is the second */

/* The kernel refuses mappings of devices to this call, which it does not to /proc. */
static bool stack_read(uint32_t tid, uintptr_t address, void *out, size_t size)
{
	const struct iovec here = { out, size }, there = { (void *)address, size };

	return syscall(SYS_process_vm_readv, tid, &here, 1L, &there, 1L, 0L) == (long)size;
}

/* The two ways that are much cheaper than reading the mappings. Returns the top, or 0. */
static uintptr_t find_top_quickly(const struct sample *sample, uintptr_t sp)
{
	uintptr_t top = sp + sample->stack.size;
	size_t size;

	/* Most dumps of a main thread are short because they reach the top. */
	if (sample->tid == sample->pid) {
		if (sample->stack.size < sample->stack_room &&
		    !stack_read(sample->tid, top, &size, 1))
			return top;
		return 0;
	}
	/* glibc keeps a thread's list of robust mutexes right above the thread's stack. */
	if (syscall(SYS_get_robust_list, sample->tid, &top, &size) == 0 && top - sp < DEEPEST_STACK)
		return top;
	return 0;
}

/* A stack is the main one, or has a guard right below it. */
static bool find_in_mappings(uint32_t tid, uintptr_t sp, struct stack_area *area)
{
	struct line_reader reader;
	struct mmap_record mapping;
	uintptr_t guard_end = 0;
	bool found = false;

	if (!line_reader_open(&reader, procfs(), proc_path((int)tid, "maps").text))
		return false;
	for (char *line;
	     !found && (line = line_reader_next(&reader)) && proc_maps_parse(line, &mapping);) {
		uintptr_t start = (uintptr_t)mapping.start, end = start + (uintptr_t)mapping.size;

		found = sp >= start && sp < end;
		if (!mapping.protection)
			guard_end = end;
		if (found)
			*area = (struct stack_area){ start, end,
						     text_equal(mapping.path, "[stack]") ||
							     (start == guard_end &&
							      !mapping.file.inode),
						     end };
	}
	line_reader_close(&reader);
	return found;
}

/*
 * Where the process's first stack pointer was, or 0. The kernel leaves a gap above the arguments'
 * pointers, and a page of it that was never touched ends a dump which has all the frames.
 */
static uintptr_t find_first_sp(uint32_t pid)
{
	char text[512];
	const char *field =
		file_read_text(procfs(), proc_path((int)pid, "stat").text, text, sizeof(text))
			? strrchr(text, ')')
			: NULL;

	for (int number = 2; field && number < FIRST_SP_FIELD; number++)
		field = strchr(field + 1, ' ');
	return field ? (uintptr_t)strtoull(field, NULL, 10) : 0;
}

bool stack_area_find(const struct sample *sample, uintptr_t sp, struct stack_area *area)
{
	uintptr_t top = find_top_quickly(sample, sp);

	if (top) {
		*area = (struct stack_area){ top - DEEPEST_STACK, top, true, top };
		return true;
	}
	*area = (struct stack_area){ .end = UINTPTR_MAX };
	if (!find_in_mappings(sample->tid, sp, area))
		return false;

	uintptr_t first_sp = find_first_sp(sample->pid);

	area->frames_end = first_sp > sp && first_sp < area->end ? first_sp : area->end;
	return true;
}

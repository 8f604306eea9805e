#include "host/module/find/unidentified.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/heap.h"
#include "elf/member.h"

#define GREATEST_PAGE_SIZE (64 * KIB)

#define HAS_CHANGED "it has changed since it ran"
#define IS_ANOTHER "it is not the file that ran"

bool unidentified_is_host_file(const struct module_identity *module, struct error *why)
{
	if (module->host_file == HOST_FILE_CHANGED)
		error_set(why, 0, false, HAS_CHANGED);
	else if (module->host_file == HOST_FILE_ANOTHER && !module->foreign)
		error_set(why, 0, false, IS_ANOTHER);
	return module->host_file == HOST_FILE_MAPPED;
}

bool unidentified_may_be_copy(const struct module_identity *module, const char *path,
			      struct error *why)
{
	const struct file_identity *mapped = &module->file;
	struct stat status;

	if (module->foreign || stat(path, &status) || status.st_ino != mapped->inode ||
	    status.st_dev != makedev(mapped->major, mapped->minor))
		return true;

	int fd = file_open_regular(AT_FDCWD, path);
	bool is_another = !file_has_generation(fd, mapped->generation);

	if (fd >= 0)
		close(fd);
	if (!is_another && module->host_file != HOST_FILE_CHANGED)
		return true;
	error_set(why, 0, false, is_another ? IS_ANOTHER : HAS_CHANGED);
	return false;
}

/* Whether a mapping lies within the pages of the file's code. */
static bool has_code_at(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	uint64_t bits = offset | size | GREATEST_PAGE_SIZE, page = bits & -bits;
	uint64_t start = UINT64_MAX, end = 0;
	struct elf_segment segment;

	for (unsigned i = 0; elf_file_segment(file, i, &segment); i++) {
		if (segment.type == PT_LOAD && (segment.flags & PF_X)) {
			start = min_u64(start, segment.offset & -page);
			end = max_u64(end, align_up(segment.offset + segment.memory_size, page));
		}
	}
	return start <= offset && offset < end && size <= end - offset;
}

bool unidentified_fits(const struct module_identity *module, const struct elf_file *file,
		       struct error *why)
{
	const struct arch *arch = elf_file_arch(file);

	if (module->arch && !(arch && (arch == module->arch || arch == module->arch->partner)))
		return false;
	/* A mapping from the file's start may be a loader's first, which spans all segments. */
	if (module->kind != MODULE_FILE || !module->mapped_size || !module->mapped_offset ||
	    module_identity_is_proven_here(module) ||
	    has_code_at(file, module->mapped_offset, module->mapped_size))
		return true;
	error_set(why, 0, false, "its code is not where code was mapped");
	return false;
}

bool unidentified_find_member(const struct module_identity *container, int fd,
			      struct found_member *member)
{
	uint64_t offset = container->mapped_offset;
	struct elf_file file;

	if ((elf_file_open(&file, fd) && has_code_at(&file, offset, 0)) ||
	    !elf_member_open(&file, fd, offset) ||
	    (container->mapped_size && !has_code_at(&file, offset - file.start, 0)))
		return false;

	struct record_buffer *scratch = HEAP_NEW(struct record_buffer);

	member->start = file.start;
	member->fingerprint =
		elf_file_build_id(&file, &member->build_id) ? 0 : elf_file_fingerprint(&file);
	elf_member_path(member->path, &file, container->path, scratch);
	free(scratch);
	return true;
}

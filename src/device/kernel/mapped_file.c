#include "device/kernel/mapped_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "device/kernel/procfs.h"
#include "elf/member.h"

bool mapped_file_parse(const struct perf_event_header *record, struct mmap_record *mapping)
{
	return record->type == PERF_RECORD_MMAP2 && mmap_record_parse(record, mapping) &&
	       !mapping->kernel && mapping->path[0] == '/' && mapping->path[1] != '/';
}

bool mapped_file_may_be_copied_code(const struct mmap_record *mapping)
{
	return (mapping->protection & PROT_EXEC) &&
	       (!(mapping->file.inode || mapping->build_id.size) ||
		text_ends_with(mapping->path, " (deleted)") ||
		!((mapping->start | mapping->size) % LEAST_HUGE_PAGE));
}

/* Loaders map privately. A JIT shares the pieces of its file, and has thousands of them. */
static uint64_t loaded_offset(const struct mmap_record *mapping)
{
	return mapping->flags & MAP_SHARED ? 0 : mapping->offset;
}

uint64_t mapped_file_hash(const struct mmap_record *mapping)
{
	return hash_bytes(mapping->path, strlen(mapping->path)) ^
	       hash_bytes(&mapping->file, sizeof(mapping->file)) ^
	       hash_bytes(mapping->build_id.bytes, mapping->build_id.size) ^
	       hash_u64(loaded_offset(mapping));
}

uint64_t mapped_file_version(const struct mmap_record *mapping)
{
	struct stat status;
	bool there = !mapping->build_id.size && stat(mapping->path, &status) == 0 &&
		     status.st_ino == mapping->file.inode;

	return mapped_file_hash(mapping) ^ (there ? hash_u64(clock_of(status.st_ctim)) : 0);
}

/* Devices are not compared: overlayfs and btrfs show another one than they map. */
static bool is_mapped_file(int fd, const struct mmap_record *mapping)
{
	struct elf_file file;
	struct build_id id;
	struct stat status;

	if (!mapping->build_id.size)
		return fstat(fd, &status) == 0 && status.st_ino == mapping->file.inode &&
		       file_has_generation(fd, mapping->file.generation);
	return elf_file_open(&file, fd) && elf_file_build_id(&file, &id) &&
	       build_id_equal(&id, &mapping->build_id);
}

static int try_path(int directory, const char *path, const struct mmap_record *mapping)
{
	int fd = file_open_regular(directory, path);

	if (fd < 0 || is_mapped_file(fd, mapping))
		return fd;
	close(fd);
	return -1;
}

/* A memfd, or a deleted file, for a user who may not open map_files. */
static int try_descriptors(const struct mmap_record *mapping)
{
	struct folder_reader descriptors;
	int fd = -1;

	if (!folder_reader_open(&descriptors, procfs(), proc_path((int)mapping->pid, "fd").text))
		return -1;
	for (const char *name; fd < 0 && (name = folder_reader_next(&descriptors));)
		fd = try_path(descriptors.fd, name, mapping);
	folder_reader_close(&descriptors);
	return fd;
}

int mapped_file_open(const struct mmap_record *mapping)
{
	char path[PATH_SIZE + 32];
	int fd = try_path(AT_FDCWD, mapping->path, mapping);

	if (fd >= 0)
		return fd;
	text_format(path, sizeof(path), "%u/root%s", mapping->pid, mapping->path);
	if ((fd = try_path(procfs(), path, mapping)) >= 0)
		return fd;
	text_format(path, sizeof(path), "%u/map_files/%" PRIx64 "-%" PRIx64, mapping->pid,
		    mapping->start, mapping->start + mapping->size);
	if ((fd = try_path(procfs(), path, mapping)) >= 0)
		return fd;
	if ((fd = try_path(procfs(), proc_path((int)mapping->pid, "exe").text, mapping)) >= 0)
		return fd;
	/* After a switch of root, process 1 sees the files and the recorder does not. */
	text_format(path, sizeof(path), "1/root%s", mapping->path);
	if ((fd = try_path(procfs(), path, mapping)) >= 0)
		return fd;
	return text_ends_with(mapping->path, " (deleted)") ? try_descriptors(mapping) : -1;
}

bool mapped_file_open_elf(const struct mmap_record *mapping, int fd, struct elf_file *file)
{
	return elf_file_open(file, fd) || elf_member_open(file, fd, loaded_offset(mapping));
}

#include "device/kernel/binary.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "device/kernel/procfs.h"
#include "format/fingerprint.h"

static int open_at(struct binary *binary, int directory, const char *path, struct error *err)
{
	struct elf_segment segment = { 0 };
	struct stat status;
	char debug_path[128];
	int fd = file_open_regular(directory, path);

	binary->elf.fd = binary->debug.fd = -1;
	if (fd < 0)
		return fail_errno(err, errno, "cannot open %s", path);
	if (!elf_file_open(&binary->elf, fd) || fstat(fd, &status) ||
	    (binary->elf.type != ET_EXEC && binary->elf.type != ET_DYN) ||
	    !(binary->arch = elf_file_arch(&binary->elf))) {
		binary_close(binary);
		return fail(err, "%s is not a program or library that this build can probe", path);
	}
	binary->inode = status.st_ino;
	for (unsigned i = 0;
	     segment.type != PT_LOAD && elf_file_segment(&binary->elf, i, &segment);)
		i++;
	binary->base = segment.address;
	binary->shift = 0;
	if (directory != AT_FDCWD || !realpath(path, binary->path))
		text_copy(binary->path, sizeof(binary->path), path);
	binary->debug.section_count = 0;
	if (!elf_file_build_id(&binary->elf, &binary->build_id))
		return 0;

	struct build_id_text id = build_id_text(&binary->build_id);

	text_format(debug_path, sizeof(debug_path), "/usr/lib/debug/.build-id/%.2s/%s.debug",
		    id.text, id.text + 2);
	elf_file_open(&binary->debug, file_open_regular(AT_FDCWD, debug_path));
	return 0;
}

int binary_open(struct binary *binary, const char *path, struct error *err)
{
	return open_at(binary, AT_FDCWD, path, err);
}

void binary_close(struct binary *binary)
{
	if (binary->elf.fd >= 0)
		close(binary->elf.fd);
	if (binary->debug.fd >= 0)
		close(binary->debug.fd);
	binary->elf.fd = binary->debug.fd = -1;
}

bool binary_open_program(struct binary *binary, const char *command, int pid)
{
	char path[PATH_SIZE];
	struct error ignored;

	if (!command)
		return !open_at(binary, procfs(), proc_path(pid, "exe").text, &ignored);
	return file_find_program(command, path) && !binary_open(binary, path, &ignored);
}

struct build_id_text binary_key(const struct binary *binary)
{
	struct build_id_text key = build_id_text(&binary->build_id);
	struct elf_segment segment;
	uint8_t piece[4096];
	uint64_t hash = 0;

	if (binary->build_id.size)
		return key;
	for (unsigned i = 0; elf_file_segment(&binary->elf, i, &segment); i++) {
		/* Stripping rewrites the headers. */
		uint64_t at = segment.offset ? 0
					     : sizeof(Elf64_Ehdr) + binary->elf.segment_count *
									    sizeof(Elf64_Phdr);

		for (; segment.type == PT_LOAD && at < segment.file_size; at += sizeof(piece)) {
			size_t size = min_u64(sizeof(piece), segment.file_size - at);

			if (!elf_file_read(&binary->elf, segment.offset + at, piece, size))
				break;
			hash = fingerprint_add_piece(hash, piece, size);
		}
	}
	text_format(key.text, sizeof(key.text), KEY_WITHOUT_BUILD_ID "%016llx",
		    (unsigned long long)hash);
	return key;
}

bool binary_segment(const struct binary *binary, uint64_t address, uint32_t flags,
		    struct elf_segment *segment)
{
	for (unsigned i = 0; elf_file_segment(&binary->elf, i, segment); i++) {
		if (segment->type == PT_LOAD && (segment->flags & flags) == flags &&
		    address - segment->address < segment->file_size)
			return true;
	}
	return false;
}

uint64_t binary_origin(const struct binary *binary)
{
	struct elf_segment segment;

	for (unsigned i = 0; elf_file_segment(&binary->elf, i, &segment); i++) {
		if (segment.type == PT_LOAD && (segment.flags & PF_X))
			return segment.address - segment.offset;
	}
	return 0;
}

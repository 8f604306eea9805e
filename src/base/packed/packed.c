#include "base/packed/packed.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/compact/constants.h"
#include "base/file.h"
#include "base/packed/calls.h"
#include "base/packed/lzma.h"

const bool packs_code = true;

static bool decode(void *code, size_t size)
{
	struct lzma_state *work = malloc(sizeof(*work));
	struct bytes packed = packed_code();
	bool is_whole =
		work && lzma_decode_start(work, (struct bytes){ packed.data + 1, packed.size - 1 },
					  packed.data[0], code, size);

	free(work);
	if (calls_restore)
		calls_restore(code, size);
	return is_whole;
}

static bool move_into_place(char *code, size_t size)
{
	__builtin___clear_cache(code, code + size);
	return mprotect(code, size, PROT_READ | PROT_EXEC) == 0 &&
	       syscall(SYS_mremap, code, size, size, (long)(MREMAP_MAYMOVE | MREMAP_FIXED),
		       packed_code_start) != -1;
}

/* Closes `fd`. */
static bool map_through(int fd, const char *code, size_t size)
{
	if (fd < 0)
		return false;

	bool is_mapped = file_write_all(fd, code, size) &&
			 mmap(packed_code_start, size, PROT_READ | PROT_EXEC,
			      MAP_PRIVATE | MAP_FIXED, fd, 0) != MAP_FAILED;

	close(fd);
	return is_mapped;
}

/* The file never has a name, so nobody else can open it and nothing is left behind. */
static bool map_through_folder(const char *folder, const char *code, size_t size)
{
	return folder &&
	       map_through(open(folder, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0700), code, size);
}

/*
 * For where memory that was writable may never be executed, as under MemoryDenyWriteExecute. The
 * program's own folder is surely not mounted noexec, but comes last since it may be on flash.
 */
static bool map_from_file(const char *code, size_t size)
{
	char program[PATH_SIZE] = "";

	if (map_through((int)syscall(SYS_memfd_create, "perflet", MFD_CLOEXEC), code, size) ||
	    map_through_folder(getenv("TMPDIR"), code, size) ||
	    map_through_folder("/tmp", code, size))
		return true;
	if (readlink("/proc/self/exe", program, sizeof(program) - 1) <= 0)
		return false;
	strrchr(program, '/')[1] = '\0';
	return map_through_folder(program, code, size);
}

/* The memory plan counts the room for the code once, so its compressed form must not stay. */
static void release_compressed_pages(void)
{
	uintptr_t page = (uintptr_t)getpagesize();
	uintptr_t start = ((uintptr_t)packed_start + page - 1) & -page;
	uintptr_t end = (uintptr_t)constants_start & -page;

	if (start < end)
		madvise((void *)start, end - start, MADV_DONTNEED);
}

/*
 * The caller may be packed code itself. So all is unpacked elsewhere, from the start, and then
 * takes the place of what was there in one step.
 */
int packed_code_load(const char *end, struct error *err)
{
	static size_t loaded;
	size_t size = (uintptr_t)end - (uintptr_t)packed_code_start;

	if (size <= loaded || !packed_start[0])
		return 0;

	char *code = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (code == MAP_FAILED || !decode(code, size))
		return fail(err, "its file is damaged, or there is no memory\n"
				 "copy it again, as binary");
	if (!move_into_place(code, size)) {
		int refusal = errno;
		bool is_mapped = map_from_file(code, size);

		munmap(code, size);
		if (!is_mapped)
			return fail_errno(
				err, refusal,
				"cannot unpack the code for this into executable memory\n"
				"set TMPDIR to a folder whose files may run, or build with "
				"PACK_CODE=0; 'info' also runs on a host");
	}
	__builtin___clear_cache(packed_code_start, packed_code_start + size);
	release_compressed_pages();
	loaded = size;
	return 0;
}

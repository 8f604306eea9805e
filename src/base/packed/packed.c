#include "base/packed/packed.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/compact/constants.h"
#include "base/file.h"

/* The linker's names for where the code must run. */
extern char packed_code_start[], packed_code_end[];

const bool packs_code = true;

static bool map_code(size_t size, int protection, int flags, int fd)
{
	return mmap(packed_code_start, size, protection, MAP_PRIVATE | MAP_FIXED | flags, fd, 0) !=
	       MAP_FAILED;
}

/* For where memory that was writable may never be executed, as under MemoryDenyWriteExecute. */
static bool map_from_file(size_t size)
{
	int fd = (int)syscall(SYS_memfd_create, "perflet", MFD_CLOEXEC);

	return fd >= 0 && file_write_all(fd, packed_code_start, size) &&
	       map_code(size, PROT_READ | PROT_EXEC, 0, fd);
}

static bool load(size_t size)
{
	errno = ENOEXEC;
	if (!map_code(size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS, -1) ||
	    !packed_unpack(PACKED_CODE, packed_code_start, size))
		return false;
	__builtin___clear_cache(packed_code_start, packed_code_end);
	return mprotect(packed_code_start, size, PROT_READ | PROT_EXEC) == 0 || map_from_file(size);
}

int packed_code_load(uintptr_t entry, struct error *err)
{
	static bool is_loaded;

	if (is_loaded || entry < (uintptr_t)packed_code_start || !packed_start[0])
		return 0;
	if (!load((size_t)(packed_code_end - packed_code_start)))
		return fail_errno(err, errno,
				  "cannot unpack the code for this into executable memory\n"
				  "run 'info' on a host, or use a build with some of the FEATURES");
	is_loaded = true;
	return 0;
}

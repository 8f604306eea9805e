#include "cmd/packed/packed.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

/* The linker's names: where the code must run, and its copy, which is unpacked before main(). */
extern char packed_code_start[], packed_code_end[];
extern const char packed_code_copy[];

/* The linker's name for info_run(), under which the compiler cannot follow the call. */
int packed_code_entry(void *settings, const struct operands *operands, struct error *err);

static bool map_code(size_t size, int protection, int flags, int fd)
{
	return mmap(packed_code_start, size, protection, MAP_PRIVATE | MAP_FIXED | flags, fd, 0) !=
	       MAP_FAILED;
}

static bool load_by_copying(size_t size)
{
	if (!map_code(size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS, -1))
		return false;
	memcpy(packed_code_start, packed_code_copy, size);
	__builtin___clear_cache(packed_code_start, packed_code_end);
	return mprotect(packed_code_start, size, PROT_READ | PROT_EXEC) == 0;
}

/* For where memory that was writable may never be executed, as under MemoryDenyWriteExecute. */
static bool load_from_file(size_t size)
{
	int fd = (int)syscall(SYS_memfd_create, "perflet", MFD_CLOEXEC);

	return fd >= 0 && file_write_all(fd, packed_code_copy, size) &&
	       map_code(size, PROT_READ | PROT_EXEC, 0, fd);
}

int packed_run_info(void *settings, const struct operands *operands, struct error *err)
{
	size_t size = (size_t)(packed_code_end - packed_code_start);

	/* perflet.debug has the code in its place, and zeros for the copy. */
	if (packed_code_copy[0] && !load_by_copying(size) && !load_from_file(size))
		return fail_errno(err, errno,
				  "cannot unpack the code of 'info' into executable memory\n"
				  "run it on a host, or use a build that has any of the FEATURES");
	return packed_code_entry(settings, operands, err);
}

#include "device/modes/keep/space.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

#define SPARE "spare"
#define TWO_ERASE_BLOCKS (512 * KIB) /* of common NAND flash, at most */
#define MOST_SPARE (4 * MIB)

/* The generator is xorshift. */
static bool write_noise(int fd, size_t size)
{
	uint32_t block[1024];
	uint32_t state = (uint32_t)clock_now() | 1;

	while (size) {
		size_t part = min_u64(size, sizeof(block));

		for (size_t i = 0; i < COUNT_OF(block); i++) {
			state ^= state << 13;
			state ^= state >> 17;
			block[i] = state ^= state << 5;
		}
		if (!file_write_all(fd, block, part))
			return false;
		size -= part;
	}
	return fdatasync(fd) == 0;
}

/*
 * JFFS2 asks the most: it collects garbage only once that is an erase block and 1% of the flash.
 * A small file system has small erase blocks.
 */
static size_t spare_size(const struct statfs *space)
{
	uint64_t total = (uint64_t)space->f_blocks * (uint64_t)space->f_bsize;

	return min_u64(total / 64 + min_u64(total / 16, TWO_ERASE_BLOCKS), MOST_SPARE);
}

/* With `ample`, only if three times as much stays free. */
static bool make_spare(int folder, bool ample)
{
	struct statfs space = { 0 };

	fstatfs(folder, &space);

	size_t size = spare_size(&space);

	if (ample && (uint64_t)space.f_bavail * (uint64_t)space.f_bsize < 4 * size)
		return false;

	int fd = openat(folder, SPARE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);

	if (fd < 0)
		return false;

	bool made = write_noise(fd, size);

	close(fd);
	if (!made)
		space_release_spare(folder);
	return made;
}

bool space_reserve(int folder, int ring, size_t size, bool *has_spare)
{
	struct stat status = { 0 };
	int flags = 0;

	/*
	 * Btrfs then overwrites the ring in place and does not compress it, but still needs room
	 * for its own tables. File systems that do not copy on write mostly refuse the flag.
	 */
	ioctl(ring, (int)FS_IOC_GETFLAGS, &flags);
	flags &= ~(FS_COMPR_FL | FS_NOCOMP_FL); /* it refuses the flag while the file has either */
	ioctl(ring, (int)FS_IOC_SETFLAGS, &flags);
	flags |= FS_NOCOW_FL;
	*has_spare = ioctl(ring, (int)FS_IOC_SETFLAGS, &flags) == 0;
	if (fallocate(ring, 0, 0, (off_t)size) < 0 && errno != EOPNOTSUPP)
		return false;
	/* ZFS agrees to fallocate(), and takes no blocks. */
	fstat(ring, &status);
	*has_spare |= (size_t)status.st_blocks < size / 512;
	return !*has_spare || (write_noise(ring, size) && make_spare(folder, false));
}

bool space_release_spare(int folder)
{
	int number = errno;
	bool released = unlinkat(folder, SPARE, 0) == 0;

	errno = number;
	return released;
}

void space_restore_spare(int folder)
{
	make_spare(folder, true);
}

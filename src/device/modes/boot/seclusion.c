#include "device/modes/boot/seclusion.h"

#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/text.h"
#include "device/kernel/procfs.h"

#define SYSTEM_ROOT "/proc/1/root"
#define MOST_INHERITED_DESCRIPTORS 64

/* The namespace's copies of them would keep their devices in use. */
static void drop_mounts(void)
{
	struct line_reader mounts;

	if (!line_reader_open(&mounts, procfs(), "self/mounts"))
		return;
	for (char *line; (line = line_reader_next(&mounts));) {
		strsep(&line, " ");

		const char *path = strsep(&line, " ");

		if (path && path[1])
			umount2(path, MNT_DETACH);
	}
	line_reader_close(&mounts);
}

static void furnish(void)
{
	static const char mounts[][2][9] = { { "proc", "proc" },
					     { "sys", "sysfs" },
					     { "dev", "devtmpfs" } };
	static const char programs[][5] = { "bin", "sbin", "lib", "usr", "opt" }; /* for probes */
	char path[32];

	for (size_t i = 0; i < COUNT_OF(mounts); i++) {
		mkdir(mounts[i][0], 0755);
		mount(mounts[i][1], mounts[i][0], mounts[i][1], 0, NULL);
	}
	mknod("dev/kmsg", S_IFCHR | 0600, makedev(1, 11)); /* without devtmpfs */
	for (size_t i = 0; i < COUNT_OF(programs); i++) {
		text_format(path, sizeof(path), SYSTEM_ROOT "/%s", programs[i]);
		(void)!symlink(path, programs[i]);
	}
}

/* The parent of the root leads to what was mounted on it, so this needs no folder. */
static bool change_root(void)
{
	if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
		return false;
	drop_mounts();
	if (mount("ramfs", "/", "ramfs", 0, NULL) < 0 || chdir("/..") < 0)
		return false;
	furnish();
	/* An initramfs refuses, but then it is never unmounted either. */
	if (syscall(SYS_pivot_root, ".", ".") == 0)
		umount2(".", MNT_DETACH);
	return chroot(".") == 0;
}

/* A running program keeps its file system busy. This goes on from a copy, at the same addresses. */
__attribute__((no_sanitize_address)) static void leave_program_file(void)
{
	const ElfW(Phdr) *segments = (const void *)getauxval(AT_PHDR);
	size_t count = getauxval(AT_PHNUM), page = (size_t)getpagesize();
	int fd = open("perflet", O_RDWR | O_CREAT | O_CLOEXEC, 0700);
	int reader = open("perflet", O_RDONLY | O_CLOEXEC);
	size_t offset = 0;

	/* A dynamic build has libraries there too. */
	for (const ElfW(Phdr) *at = segments; !getauxval(AT_BASE) && at < segments + count; at++) {
		size_t lead = at->p_vaddr % page, size = align_up(lead + at->p_filesz, page);
		void *start = (void *)(at->p_vaddr - lead);
		int protection = PROT_READ | (at->p_flags & PF_W ? PROT_WRITE : 0) |
				 (at->p_flags & PF_X ? PROT_EXEC : 0);

		if (at->p_type != PT_LOAD)
			continue;
		offset = max_u64(offset, at->p_offset - lead);
		if (pwrite(fd, start, size, (off_t)offset) == (ssize_t)size)
			(void)mmap(start, size, protection, MAP_PRIVATE | MAP_FIXED, reader,
				   (off_t)offset);
		offset += size;
	}
	close(fd);
	syscall(SYS_prctl, (long)PR_SET_MM, (long)PR_SET_MM_EXE_FILE, (long)reader, 0L, 0L);
	close(reader);
}

void seclusion_enter(void)
{
	setsid();
	(void)!chdir("/");

	bool secluded = change_root();
	int notices = open(secluded ? SECLUSION_NOTICES : "/",
			   secluded ? O_WRONLY | O_CREAT : O_PATH, 0600);

	/*
	 * Only what was inherited lacks FD_CLOEXEC. Without a log, failures go to standard error.
	 */
	for (int fd = 0; fd < MOST_INHERITED_DESCRIPTORS; fd++) {
		if (fd < STDERR_FILENO + secluded)
			dup2(notices, fd);
		else if (fd > STDERR_FILENO && !fcntl(fd, F_GETFD))
			close(fd);
	}
	if (!secluded)
		return;
	close(procfs());
	procfs_use(-1);
	procfs();
	leave_program_file();
}

/* The current folder stays behind, as the way back. */
void seclusion_visit_system(void)
{
	if (unshare(CLONE_FS) == 0 && access(SECLUSION_NOTICES, F_OK) == 0)
		(void)!chroot(SYSTEM_ROOT);
}

void seclusion_come_back(void)
{
	(void)!chroot(".");
}

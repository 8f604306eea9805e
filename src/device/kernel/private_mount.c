#include "device/kernel/private_mount.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* From <linux/mount.h>, which clashes with <sys/mount.h>. */
enum {
	MOUNT_CLOSE_ON_EXEC = 1,
	MOUNT_CREATE = 6
};

struct request {
	const char *type;
	int root;
};

static int mount_detached(const char *type)
{
	int context = (int)syscall(SYS_fsopen, type, MOUNT_CLOSE_ON_EXEC);
	int mounted = -1;

	if (context < 0)
		return -1;
	if (!syscall(SYS_fsconfig, context, MOUNT_CREATE, NULL, NULL, 0))
		mounted = (int)syscall(SYS_fsmount, context, MOUNT_CLOSE_ON_EXEC, 0);
	close(context);
	return mounted;
}

/* Runs in a mount namespace of its own, with the parent's memory and descriptors. */
__attribute__((no_sanitize_address)) static int mount_and_open(void *context)
{
	struct request *request = context;

	/*
	 * A shared mount would pass the new one on to the system. The root is the one mount point
	 * that is sure to exist, and its parent leads to what was mounted on it.
	 */
	if (!mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) &&
	    !mount(request->type, "/", request->type, 0, NULL))
		request->root = open("/..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return errno;
}

int private_mount_in_child(const char *type)
{
	_Alignas(16) char stack[32768];
	struct request request = { type, -1 };
	int status = 0;
	int child = clone(mount_and_open, stack + sizeof(stack),
			  CLONE_NEWNS | CLONE_VM | CLONE_VFORK | CLONE_FILES, &request);

	if (child < 0)
		return -1;
	while (waitpid(child, &status, __WALL) < 0 && errno == EINTR)
		;
	errno = WEXITSTATUS(status);
	return request.root;
}

int private_mount(const char *type)
{
	int root = mount_detached(type);

	return root < 0 ? private_mount_in_child(type) : root;
}

#include "device/modes/keep/control.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "device/modes/keep/in_kernel.h"

#define STOP_PATIENCE (60 * SECOND)

/* The process is pinned, and then seen to hold the lock still. Before Linux 5.3 it is only seen. */
static int signal_holder(const struct kept *kept, int pid, int number)
{
	int pinned = (int)syscall(SYS_pidfd_open, pid, 0);
	long status = 0;

	if (kept_holder(kept).pid == pid)
		status = pinned >= 0 ? syscall(SYS_pidfd_send_signal, pinned, number, NULL, 0)
				     : kill(pid, number);
	if (pinned >= 0)
		close(pinned);
	return status < 0 && errno != ESRCH ? -1 : 0;
}

int kept_stop(struct kept *kept, struct error *err)
{
	char instance[KEPT_INSTANCE_SIZE];

	if (kept_in_kernel(kept, instance))
		return in_kernel_collect(kept, COLLECT_LAST, err);

	struct kept_holder holder = kept_holder(kept);
	uint64_t began = clock_now();

	if (!holder.exists)
		return 0;
	errno = ESRCH;
	if (holder.pid <= 0 || signal_holder(kept, holder.pid, SIGTERM) < 0)
		return fail_errno(err, errno,
				  "cannot signal the keeper of '%s'\n"
				  "run as its user, and in its process namespace",
				  kept->name);
	signal_holder(kept, holder.pid, SIGCONT);
	while (kept_holder(kept).pid == holder.pid) {
		if (clock_now() - began > STOP_PATIENCE)
			return fail(err, "the keeper of '%s' does not end\nit may wait for storage",
				    kept->name);
		clock_sleep(5 * MILLISECOND);
	}
	return 0;
}

int kept_remove(struct kept *kept, struct error *err)
{
	/* PERFLET_RUN_DIR may hold other folders. */
	if (faccessat(kept->folder, "ring", F_OK, 0) < 0 &&
	    faccessat(kept->folder, "ring.new", F_OK, 0) < 0)
		return fail(err, "%s/%s is no kept event\nremove it by hand", kept_root(),
			    kept->name);
	if (kept_stop(kept, err) < 0 || kept_lock(kept, false, err) < 0)
		return -1;
	return kept_delete(kept, true, err);
}

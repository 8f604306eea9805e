/* Who may be traced, and what to tell the user about those who may not. */
#include <errno.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "base/text.h"
#include "device/samplers/ptrace/tracer.h"

#define DEBUGGER_LOOKS 8

/*
 * The process that traces a thread and stays, or 0. Another perflet lets go in a moment. While it
 * attaches or detaches, /proc names the thread's parent, so one look proves nothing.
 */
static int find_debugger(int tid)
{
	int other = 0;

	for (unsigned i = 0; i < DEBUGGER_LOOKS; i++) {
		struct proc_task tracer;

		other = proc_status_number(tid, "TracerPid:");
		if (other <= 0 ||
		    (proc_task_read(other, &tracer) && text_equal(tracer.comm, TRACER_NAME)))
			return 0;
		/* This fails, but first waits for the kernel's lock that such a change holds. */
		thread_command(tid, PTRACE_GETEVENTMSG, 0);
	}
	return other;
}

int permission_check(int tid, struct error *err)
{
	int other = find_debugger(tid);
	struct proc_task status = { .comm = "?" };
	struct stat owner;

	proc_task_read(tid, &status);
	if (proc_task_has_ended(&status))
		return 0;
	if (permission_lacks_bits(&status))
		return fail(err,
			    "cannot sample %s (%d): it is a 64-bit program\n"
			    "use a 64-bit build of perflet",
			    status.comm, tid);
	if (other)
		return fail(err,
			    "cannot sample %s (%d): process %d is tracing it\n"
			    "detach the debugger or strace",
			    status.comm, tid, other);

	/* The kernel asks the same of this as of attaching. */
	int fd = proc_open_memory(tid);

	/* /proc lacks a task that has just ended, and under hidepid one that may not be traced. */
	if (fd >= 0 || errno == ESRCH || !task_exists(tid)) {
		close(fd);
		return 0;
	}

	int scope = (int)file_read_number(procfs(), "sys/kernel/yama/ptrace_scope", 0);

	/* The files of a process that has changed its user belong to root. */
	if (fstatat(procfs(), proc_path(tid, "mem").text, &owner, 0) || owner.st_uid != geteuid() ||
	    !scope)
		return fail(
			err,
			"cannot sample %s (%d): it is set-user-ID, another user's or protected\n"
			"run as root; in a container, with CAP_SYS_PTRACE",
			status.comm, tid);
	return fail(err, "cannot sample %s (%d): Yama's kernel.yama.ptrace_scope is %d\n%s",
		    status.comm, tid, scope,
		    scope == 1	 ? "run as root, set it to 0, or start the program under perflet"
		    : scope == 2 ? "run as root, or set it to 1"
				 : "that forbids ptrace to all until the next boot");
}

int ptrace_sampler_check(const struct ptrace_setup *setup, struct error *err)
{
	const struct target *target = setup->target;

	if (procfs() < 0)
		return fail(err, "the ptrace sampler needs /proc\nmount -t proc proc /proc");
	if (!thread_command(0, PTRACE_CONT, 0) && errno != ESRCH)
		return fail_errno(err, errno,
				  "cannot use ptrace\n"
				  "allow it or perf_event_open in the seccomp filter; start a "
				  "container with --cap-add SYS_PTRACE");
	if (target->kind == TARGET_SYSTEM && !setup->wishes->chooses && geteuid())
		return fail(err, "cannot sample the whole system with ptrace\nrun as root");
	for (size_t i = 0; i < (target->named_count ? target->named_count : target->id_count);
	     i++) {
		if (permission_check(target->ids[i], err) < 0)
			return -1;
	}
	return 0;
}

/*
 * Protects the other threads of a process while one of them is stopped.
 *
 * The kernel drops a signal that a process ignores, unless the thread that it is sent to is traced.
 * That is the main thread, or for SIGCHLD the child's parent. If that thread is stopped, the signal
 * wakes another one, whose call may then fail with EINTR. So the tracer attaches to the threads
 * that sleep in such calls, without waking them. It lets go of each at its next stop, unless
 * another thread is then being sampled.
 */
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "device/samplers/ptrace/tracer.h"

/* Whether the thread is asleep in a call that a signal would cut. */
static bool is_exposed(int tid)
{
	/* The file has the call's number and its arguments, or "running". */
	int number = (int)proc_number(tid, "syscall", "", 10);

	/* Whose numbers it uses is not known, and attaching to one too many does little harm. */
	for (unsigned of_partner = 0; of_partner <= (stop_abi_partner != NULL); of_partner++) {
		enum call_kind kind = call_kind(of_partner, number);

		if ((kind & (CALL_READS | CALL_ON_SOCKET)) == CALL_READS
			    ? descriptor_is(tid,
					    (unsigned long)proc_number(tid, "syscall", " ", 16),
					    "socket:")
			    : kind >= CALL_SOCKETCALL)
			return true;
	}
	return false;
}

static void seize_exposed(struct tracer *tracer, const struct traced_task *sampled)
{
	const struct traced_task *process = sampled->process;
	struct proc_task status;

	if (process->thread_count < 2 || (sampled != process && !process->had_children))
		return;
	FOR_EACH_TASK(task, tracer) {
		if (task->process != process || task == sampled)
			continue;
		if (!task->is_exposed && (task->was_looked_at || !task->was_judged))
			task->is_exposed = is_exposed(task->tid) &&
					   proc_task_read(task->tid, &status) &&
					   looks_outrank(tracer, &status);
		task->was_judged = true;
		if (task->is_exposed)
			tracer_seize(tracer, task);
	}
}

bool bystanders_seize_with(struct tracer *tracer, struct traced_task *sampled)
{
	/* A stop that is taken meanwhile must not detach the others again. */
	tracer->stopping++;
	seize_exposed(tracer, sampled);

	bool done = tracer_seize(tracer, sampled);

	tracer->stopping--;
	return done;
}

void bystanders_catch(struct tracer *tracer, const struct traced_task *sampled)
{
	/* struct ptrace_peeksiginfo_args, which the C libraries name differently. */
	static const uint32_t first_shared[] = { 0, 0, PTRACE_PEEKSIGINFO_SHARED, 1 };
	struct proc_task status;
	siginfo_t pending;

	if (syscall(SYS_ptrace, PTRACE_PEEKSIGINFO, sampled->tid, first_shared, &pending) <= 0)
		return;
	FOR_EACH_TASK(task, tracer) {
		if (task->process == sampled->process && task->is_exposed && !task->is_in_call &&
		    !task->is_stopping && proc_task_read(task->tid, &status) && status.state == 'R')
			thread_command(task->tid, PTRACE_INTERRUPT, 0);
	}
}

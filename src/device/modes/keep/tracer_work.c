#include "device/modes/keep/tracer_work.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "device/samplers/ptrace/tracer.h"

#define CRASH_SIGNALS                                                                              \
	(1U << SIGILL | 1U << SIGTRAP | 1U << SIGABRT | 1U << SIGBUS | 1U << SIGFPE |              \
	 1U << SIGSEGV | 1U << SIGSYS)

/* From a crash: for threads to stop and the recorder to make room, and for all of the stacks. */
#define WAIT_PATIENCE (2 * SECOND)
#define CRASH_PATIENCE (5 * SECOND)

/*
 * The tracer tells a mapping once, and a checkpoint only those that are there at its moment. A
 * library that is loaded and unloaded over and over could fall between the two.
 */
static void tell_mappings_again(struct traced_task *process)
{
	process->mappings_hash = 0;
	process->telling += 2;
	process->unsettled += !process->unsettled;
}

uint64_t tracer_work_before_wait(struct tracer *tracer, uint64_t due)
{
	struct tracer_work *work = tracer->setup.wishes->context;
	unsigned checkpoints = work ? work->checkpoints : 0;

	if (!work || work->checkpoints_known == checkpoints)
		return due;
	work->checkpoints_known = checkpoints;
	FOR_EACH_TASK(task, tracer) {
		unsigned pid = (unsigned)task->tid;

		task->is_rationed = work->partial[pid % RATION_PID_BITS / 64] & bit(pid % 64);
		if (!task->is_rationed)
			tell_mappings_again(task);
	}
	return due;
}

/* Only a process that is dying may be kept waiting. */
static void serve_the_living(struct tracer *tracer)
{
	FOR_EACH_TASK(task, tracer) {
		if (!task->process->has_crashed)
			stops_take_next(tracer, task->tid);
	}
}

/* The dump that capture_take() makes of an overflowed stack is empty, or ends with the guard. */
static void mend_overflow(struct tracer *tracer, const struct traced_task *task,
			  const struct crash_cause *cause, struct capture *capture)
{
	struct sample *sample = &capture->sample;

	if (!sample->stack.size || cause->address - capture->sp < task->stack_end - capture->sp)
		sample->stack.size = crash_read_stack(task->tid, capture->sp, tracer->dump,
						      (size_t)sample->stack_room);
}

/*
 * Waits until `end` at most for the thread to stop. A crash's own sample has a `cause`. With
 * `at_fault` it is of that moment, whose frames are still there while the handler runs.
 */
static void send_stack(struct tracer *tracer, struct traced_task *task,
		       const struct crash_cause *cause, const struct thread_registers *at_fault,
		       uint64_t end)
{
	const struct tracer_work *work = tracer->setup.wishes->context;
	const struct staging *queue = &tracer->channel->queue;
	uint32_t event = work->crash_event + !cause;
	struct thread_registers registers;
	struct crash_fields fields;
	struct proc_task status;
	struct capture capture;

	for (;; clock_sleep(MILLISECOND)) {
		bool is_late = clock_now() >= end;

		serve_the_living(tracer);
		if (!proc_task_read(task->tid, &status) || status.state == 'Z')
			return;
		if ((is_late || staging_used(queue) < queue->size / 2) &&
		    thread_registers_read(&registers, task->tid))
			break;
		if (is_late)
			return;
	}
	task->cpu = (uint16_t)status.fields[STAT_CPU];
	task->is_urgent = false;
	followed_see_status(tracer, task, &status);
	mappings_update(tracer, task, task->stack_start);
	capture.sample = (struct sample){ .identifier = event, .period = 1 };
	capture_take(tracer, task, at_fault ? at_fault : &registers, &capture);
	capture.sample.type = tracer->setup.events->events[event].attr.sample_type;
	if (cause) {
		fields = (struct crash_fields){ CRASH_TYPE, cause->signal, cause->code, *cause };
		capture.sample.raw = (struct bytes){ (const uint8_t *)&fields, sizeof(fields) };
		mend_overflow(tracer, task, cause, &capture);
	}
	send_sample(tracer, &capture.sample);
	(void)!write(tracer->to_recorder, "", 1);
}

/* It leaves the other threads' stops for later. The crash's sample comes last, as the trigger. */
static void send_crash(struct tracer *tracer, struct traced_task *crashed,
		       const struct crash_cause *cause, const struct thread_registers *at_fault)
{
	struct traced_task *process = crashed->process;
	uint64_t began = clock_now();

	process->has_crashed = true;
	tell_mappings_again(process);
	for (unsigned round = 0; round < 2; round++) {
		FOR_EACH_TASK(task, tracer) {
			if (task->process != process || task == crashed || !task->is_attached)
				continue;
			if (!round)
				ptrace(PTRACE_INTERRUPT, task->tid, 0, 0);
			else if (clock_now() < began + CRASH_PATIENCE)
				send_stack(tracer, task, NULL, NULL, began + WAIT_PATIENCE);
		}
	}
	send_stack(tracer, crashed, cause, at_fault, began + WAIT_PATIENCE);
}

/* The handler of this fault is ending the process. */
static void send_handled(struct tracer *tracer, struct traced_fault *fault,
			 struct traced_task *ending)
{
	struct traced_task *faulted = followed_find(tracer, fault->registers.tid);

	fault->cause.flags |= TRIGGER_HANDLED;
	fault->cause.handler_time = clock_now() - fault->time;
	if (faulted && faulted != ending)
		ptrace(PTRACE_INTERRUPT, faulted->tid, 0, 0);
	send_crash(tracer, faulted ? faulted : ending, &fault->cause,
		   faulted ? &fault->registers : NULL);
}

static bool is_crash_signal(unsigned long number)
{
	return number < 32 && (CRASH_SIGNALS >> number & 1);
}

static bool is_dying(const struct traced_task *task)
{
	struct proc_task status;

	return !proc_task_read(task->tid, &status) || (status.fields[STAT_FLAGS] & FLAG_SIGNALED);
}

/* The kernel has taken away the handler if a fault has found the signal blocked or ignored. */
static void see_signal(struct tracer *tracer, struct traced_task *task, int number)
{
	struct tracer_work *work = tracer->setup.wishes->context;
	int pid = task->process->tid;
	struct proc_task status;
	siginfo_t info;

	if (!proc_task_read(task->tid, &status) ||
	    (status.fields[STAT_IGNORED] >> (number - 1) & 1) ||
	    ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info) < 0)
		return;

	bool has_address = info.si_code > 0 && info.si_code != SI_KERNEL && number != SIGSYS;
	struct crash_cause cause = { .signal = number,
				     .code = info.si_code,
				     .flags = has_address ? TRIGGER_HAS_ADDRESS : 0,
				     .address = has_address ? (uintptr_t)info.si_addr : 0 };
	struct traced_fault *raiser = traced_faults_find(&work->faults, task, &cause);

	if (status.fields[STAT_CAUGHT] >> (number - 1) & 1) {
		if (!raiser)
			traced_faults_add(&work->faults, task, &cause);
		return;
	}
	/* Process 1, also a container's, dies only of a fault, and only while it is not traced. */
	if (info.si_code <= 0 && (pid == 1 || proc_status_number(pid, "NStgid:") == 1))
		return;
	/* SI_KERNEL says that the stack has had no room for the handler. */
	if (raiser && cause.code != SI_KERNEL)
		send_handled(tracer, raiser, task);
	else
		send_crash(tracer, task, raiser ? &raiser->cause : &cause, NULL);
	ptrace(PTRACE_DETACH, task->tid, 0, (long)number);
	/* Had the other threads time to go on, they might end the process in another way. */
	for (uint64_t end = clock_now() + WAIT_PATIENCE; !is_dying(task);
	     clock_sleep(MILLISECOND)) {
		serve_the_living(tracer);
		/* Another thread may have set a handler just before it was stopped. */
		if (!(task->process->has_crashed = clock_now() < end))
			break;
	}
}

/* No tracer is asked about the SIGSYS with which a seccomp filter kills a process. */
static void see_exit(struct tracer *tracer, struct traced_task *crashed)
{
	struct tracer_work *work = tracer->setup.wishes->context;
	struct traced_fault *fault;
	struct proc_task status;
	unsigned long code = 0;

	ptrace(PTRACE_GETEVENTMSG, crashed->tid, 0, &code);
	/* A thread that is dying has not called exit() itself. */
	if (WIFEXITED(code) && WEXITSTATUS(code) &&
	    (fault = traced_faults_find(&work->faults, crashed, &(struct crash_cause){ 0 })) &&
	    !is_dying(crashed))
		send_handled(tracer, fault, crashed);
	if (!is_crash_signal(WTERMSIG(code)) || !is_dying(crashed))
		return;
	FOR_EACH_TASK(task, tracer) {
		if (task->process == crashed->process && proc_task_read(task->tid, &status) &&
		    (status.fields[STAT_FLAGS] & FLAG_DUMPCORE))
			crashed = task;
	}
	send_crash(tracer, crashed,
		   &(struct crash_cause){ .signal = (int)WTERMSIG(code), .code = SI_KERNEL }, NULL);
}

void tracer_work_see_stop(struct tracer *tracer, struct traced_task *task, int status)
{
	if (!task->is_target || task->process->has_crashed || !WIFSTOPPED(status))
		return;
	if (status >> 16 == PTRACE_EVENT_EXIT)
		see_exit(tracer, task);
	else if (!(status >> 16) && is_crash_signal((unsigned)WSTOPSIG(status)))
		see_signal(tracer, task, WSTOPSIG(status));
}

/* Stopping a thread, dealing with each stop, and letting the thread go. */
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "device/samplers/ptrace/tracer.h"

#define FAULT_SIGNALS (1U << SIGILL | 1U << SIGBUS | 1U << SIGFPE | 1U << SIGSEGV)
#define LONGEST_SPIN (50 * MICROSECOND)

void stops_interrupt(struct tracer *tracer, struct traced_task *task)
{
	struct proc_task status;

	/*
	 * An interrupt would cut a core dump short. Now that the thread is attached, no signal can
	 * begin one unseen.
	 */
	if (task->process->has_crashed || (task_status_read(task, FILE_STAT, &status) &&
					   (status.fields[STAT_FLAGS] & FLAG_SIGNALED)))
		return;
	if (task->is_in_call)
		return;
	/* A stop that was taken during tracer_seize() may have detached it again. */
	if (!(task->is_attached = thread_command(task->tid, PTRACE_INTERRUPT, 0)))
		return;
	task->is_stopping = true;
	task->stop_tick = tracer->ticks;
	tracer->stopping++;
	/* On another CPU, the thread stops in less time than the tracer would take to wake. */
	for (uint64_t end = clock_now() + LONGEST_SPIN;
	     task->is_stopping && !task->was_beside && clock_now() < end;)
		stops_take(tracer);
}

static void end_stop(struct tracer *tracer, struct traced_task *task)
{
	tracer->stopping -= task->is_stopping;
	task->is_stopping = task->is_in_call = false;
}

void stops_forget(struct tracer *tracer, struct traced_task *task)
{
	end_stop(tracer, task);
	task->is_attached = false;
	call_repair_forget(&task->repair);
}

/* Since when the thread has slept, if it has got a CPU only for this stop. */
static uint32_t take_sleep(struct traced_task *task)
{
	uint32_t since = task->asleep_since;
	struct schedstat now;

	task->asleep_since = 0;
	return since && weights_read_schedstat(task, &now) &&
			       now.arrivals == task->counts.arrivals + 1
		       ? since
		       : 0;
}

/* Process 1, also a container's, dies of a fault only untraced, and else faults again for ever. */
static bool is_fatal_fault(int tid, long number)
{
	return number < 32 && (FAULT_SIGNALS >> number & 1) &&
	       !(proc_signals(tid, "SigCgt:", 1) >> (number - 1) & 1);
}

static void take_stop(struct tracer *tracer, int tid, int status)
{
	struct traced_task stranger = { 0 };
	struct traced_task *task =
		tracer->stays ? followed_meet(tracer, tid, true) : followed_find(tracer, tid);
	int event = status >> 16, number = WSTOPSIG(status);
	long passed = event || number == CALL_STOP ? 0 : number;
	enum stop_place place = STOP_IN_WAIT;
	struct thread_registers registers;
	struct capture capture;

	if (!task) {
		task = &stranger;
		call_repair_give_up(&task->repair);
	}
	capture.sample = (struct sample){ 0 };
	if (WIFSTOPPED(status) && thread_registers_read(&registers, tid)) {
		place = call_repair_at_stop(&task->repair, status, &registers, take_sleep(task));
		if (task->is_stopping)
			capture.sample.period = weights_weigh(tracer, task, place, &registers);
	}
	if (place == STOP_CALL_GOES_ON) {
		task->is_in_call = true;
		thread_command(tid, PTRACE_SYSCALL, passed);
		return;
	}
	if (tracer->setup.wishes->see_stop)
		tracer->setup.wishes->see_stop(tracer, task, status);
	if (capture.sample.period)
		capture_take(tracer, task, &registers, &capture);
	if (has_fetch_hook && capture.sample.period && tracer->setup.wishes->see_sample)
		tracer->setup.wishes->see_sample(tracer, task, &capture.sample);
	if (task->is_stopping)
		bystanders_catch(tracer, task);
	end_stop(tracer, task);
	task->is_attached = (tracer->stays || (task->is_exposed && tracer->stopping)) &&
			    WIFSTOPPED(status) && task != &stranger && place != STOP_MUST_DETACH &&
			    !task->outranks && !is_fatal_fault(tid, passed);
	/* A thread that job control has stopped is to stay so until SIGCONT. */
	thread_command(tid,
		       !task->is_attached				 ? PTRACE_DETACH
		       : event == PTRACE_EVENT_STOP && number != SIGTRAP ? PTRACE_LISTEN
									 : PTRACE_CONT,
		       passed);
	if (capture.sample.period)
		capture_finish(tracer, task, &capture, place);
	task->looks += !task->looks; /* to see an exit or an exec */
}

int stops_take_next(struct tracer *tracer, int tid)
{
	int status, found = waitpid(tid, &status, WNOHANG | __WALL);

	if (found > 0)
		take_stop(tracer, found, status);
	return found;
}

void stops_take(struct tracer *tracer)
{
	while (stops_take_next(tracer, -1) > 0)
		continue;
}

#include "device/modes/keep/tracer_faults.h"

#include <signal.h>

#include "base/byte_order.h"
#include "base/clock.h"
#include "device/kernel/other_thread.h"
#include "device/samplers/ptrace/tracer.h"

/* So far up from a handler, its signal frame is looked for. */
#define HANDLER_STACK_SIZE (64 * KIB)

#define SAME_STACK_REACH MIB /* down from a fault */

/* Another thread cannot be asked whether it has sent a signal, so its fault must be recent. */
#define LONGEST_HANDLER SECOND

static unsigned long register_of(const struct thread_registers *registers, unsigned number)
{
	return thread_register(registers, arch_register_by_perf(registers->arch, number)->slot);
}

void traced_faults_add(struct traced_faults *faults, const struct traced_task *task,
		       const struct crash_cause *cause)
{
	struct traced_fault *entry = faults->items;

	for (struct traced_fault *fault = entry; fault < faults->items + TRACED_FAULTS; fault++) {
		if (fault->registers.tid == task->tid ||
		    (entry->registers.tid != task->tid && fault->time < entry->time))
			entry = fault;
	}
	entry->cause = *cause;
	entry->pid = task->process->tid;
	entry->time = clock_now();
	if (!thread_registers_read(&entry->registers, task->tid))
		entry->registers.tid = 0;
}

/* A signal frame holds the stack pointer and the program counter of the fault. */
static bool has_signal_frame(const struct thread_registers *fault, unsigned long sp)
{
	unsigned long fault_sp = register_of(fault, fault->arch->sp);
	unsigned long fault_pc = register_of(fault, fault->arch->pc);
	size_t word_size = thread_word_size(fault),
	       reach = min_size(fault_sp - sp, HANDLER_STACK_SIZE);
	bool has_sp = false, has_pc = false;
	uint8_t piece[1024];

	for (size_t done = 0, got = 1; got && done < reach && !(has_sp && has_pc); done += got) {
		got = other_thread_read(fault->tid, sp + done, piece,
					min_size(reach - done, sizeof(piece)));
		for (size_t at = 0; at + word_size <= got; at += word_size) {
			uint64_t word = number_load(piece + at, word_size, NATIVE_BIG_ENDIAN);

			has_sp |= word == fault_sp;
			has_pc |= word == fault_pc;
		}
	}
	return has_sp && has_pc;
}

static bool is_in_handler(const struct traced_fault *fault, const struct crash_cause *cause)
{
	const struct thread_registers *then = &fault->registers;
	const struct arch *arch = then->arch;
	struct thread_registers now;
	struct proc_task status;

	if (!thread_registers_read(&now, then->tid) || now.arch != arch ||
	    !proc_task_read(then->tid, &status))
		return false;

	unsigned long sp = register_of(&now, arch->sp), depth = register_of(then, arch->sp) - sp;
	bool is_same = cause->signal == fault->cause.signal;

	/* A signal that its handler raises again waits until that has returned. */
	if (!depth || cause->code == SI_KERNEL)
		return !depth && is_same &&
		       register_of(&now, arch->pc) == register_of(then, arch->pc);
	/* On the fault's own stack, a frame may be left over from a handler that is long over. */
	return (is_same || depth > SAME_STACK_REACH ||
		(status.fields[STAT_BLOCKED] >> (fault->cause.signal - 1) & 1)) &&
	       has_signal_frame(then, sp);
}

struct traced_fault *traced_faults_find(struct traced_faults *faults,
					const struct traced_task *task,
					const struct crash_cause *cause)
{
	for (struct traced_fault *fault = faults->items; fault < faults->items + TRACED_FAULTS;
	     fault++) {
		if (!fault->registers.tid || fault->pid != task->process->tid ||
		    (cause->code > 0 && cause->code != SI_KERNEL))
			continue;
		/* What a handler sends with kill() may go to any thread. */
		if (fault->registers.tid == task->tid
			    ? is_in_handler(fault, cause)
			    : cause->code == SI_USER && cause->signal == fault->cause.signal &&
				      clock_now() - fault->time < LONGEST_HANDLER)
			return fault;
	}
	return NULL;
}

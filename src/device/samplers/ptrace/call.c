#include "device/samplers/ptrace/call.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "device/kernel/kernel_version.h"
#include "device/kernel/procfs.h"
#include "device/samplers/ptrace/flagged_call.h"

/* With the widest vector registers that processors have, a signal frame is below this. */
#define LARGEST_FRAME 12288

#define DETAILS_FIRST_ARGUMENT 4 /* its word in struct ptrace_syscall_info */

long thread_memory_read(const struct thread_registers *registers, unsigned long address, void *out,
			size_t size)
{
	int fd = proc_open_memory(registers->tid);
	long count = pread(fd, out, size, (off_t)address);

	close(fd);
	return count;
}

const struct call_instruction *call_instruction(const struct thread_registers *registers)
{
	const struct stop_abi *abi = thread_abi(registers);

	return &abi->instructions[abi->mode_bits &&
				  thread_register(registers, abi->mode) & abi->mode_bits];
}

bool call_is_at_pc(const struct thread_registers *registers, bool behind)
{
	const struct call_instruction *instruction = call_instruction(registers);
	unsigned long pc = thread_register(registers, thread_abi(registers)->pc);
	uint32_t code = (uint32_t)thread_word(registers, pc - (behind ? instruction->size : 0), 0);

	return (code ^ instruction->code) << (32 - 8 * instruction->size) == 0;
}

long call_result(const struct thread_registers *registers)
{
	const struct stop_abi *abi = thread_abi(registers);
	unsigned long result = thread_register(registers, abi->result);

	if (call_has_error_flag() && thread_register(registers, abi->error_flag))
		result = -result;
	return thread_is_partner(registers) ? (int32_t)result : (long)result;
}

void call_set_result(struct thread_registers *registers, long result)
{
	const struct stop_abi *abi = thread_abi(registers);

	if (call_has_error_flag()) {
		thread_register_set(registers, abi->error_flag, result < 0);
		result = labs(result);
	}
	thread_register_set(registers, abi->result, (unsigned long)result);
}

bool call_was_entered(const struct thread_registers *registers)
{
	if (call_has_error_flag())
		return flagged_call_was_entered(registers);
	return (int)thread_register(registers, thread_abi(registers)->saved) >= 0;
}

void call_forget(struct thread_registers *registers)
{
	if (call_has_error_flag())
		flagged_call_forget(registers);
	else if (thread_abi(registers)->saved)
		thread_register_set(registers, thread_abi(registers)->saved, (unsigned long)-1);
}

void call_read(struct thread_call *call, const struct thread_registers *registers)
{
	const struct stop_abi *abi = thread_abi(registers);

	if (call_has_error_flag()) {
		flagged_call_read(call, registers);
		return;
	}
	call->number = (int)thread_register(registers, call_result_replaces_number() ? abi->saved
										     : abi->number);
	for (size_t i = 0; i < CALL_ARGUMENTS; i++)
		call->arguments[i] = thread_register(registers, abi->arguments[i]);
}

static void set_number(const struct thread_registers *registers, int number)
{
	if (stop_abi_native->number_set)
		thread_transfer_set(registers, PTRACE_SETREGSET, stop_abi_native->number_set,
				    &number, sizeof(number));
}

/* Gives -1 if the kernel does not tell. */
static unsigned long ask_first_argument(const struct thread_registers *registers, int number)
{
	uint64_t details[DETAILS_FIRST_ARGUMENT + 1] = { 0 };
	siginfo_t stop = { 0 };

	/* The kernel gives the arguments only at a stop whose code is that of a call's entry. */
	thread_request(registers, PTRACE_GETSIGINFO, 0, &stop);

	int code = stop.si_code;

	stop.si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8;
	thread_request(registers, PTRACE_SETSIGINFO, 0, &stop);

	long size = thread_request(registers, PTRACE_GET_SYSCALL_INFO, sizeof(details), details);

	stop.si_code = code;
	thread_request(registers, PTRACE_SETSIGINFO, 0, &stop);
	if (size >= (long)sizeof(details))
		return (unsigned long)details[DETAILS_FIRST_ARGUMENT];
	if (size >= 0)
		return (unsigned long)-1;

	/*
	 * Before Linux 5.3 there is only a file, with the number and then the arguments, or "-1"
	 * and none. On recent kernels, to set the number would overwrite the first argument.
	 */
	set_number(registers, number);

	uint64_t first = proc_number(registers->tid, "syscall", " ", 16);

	set_number(registers, -1);
	return (unsigned long)first;
}

enum call_certainty call_recover(struct thread_call *call, const struct thread_registers *registers)
{
	const struct stop_abi *abi = thread_abi(registers);
	uint32_t since = stop_abi_native->true_number_since;

	if (call_has_error_flag())
		return flagged_call_certainty(call, registers);
	if (call_result_replaces_number())
		return CALL_CERTAIN;
	call->arguments[0] = abi->saved ? thread_register(registers, abi->saved)
					: ask_first_argument(registers, call->number);
	if ((int)call->arguments[0] == -1)
		return CALL_NONE;
	if (since && kernel_version() >= since) {
		int number = (int)proc_number(registers->tid, "syscall", "", 10);

		/* A 64-bit kernel has cleared it. */
		if (number > 0)
			return number == call->number ? CALL_CERTAIN : CALL_NONE;
	}
	return CALL_LIKELY;
}

/* Inlined, its buffer would make the code of the callers larger. */
__attribute__((noinline)) bool call_follows_handler(const struct thread_registers *registers)
{
	const struct stop_abi *abi = thread_abi(registers);
	unsigned long sp = thread_register(registers, abi->sp);
	char stack[LARGEST_FRAME];

	/*
	 * A frame on an alternate stack cannot be found. Go's runtime, which is known by the signal
	 * that preempts its threads, has all of them there, and expects its calls to be cut.
	 */
	if (proc_signals(registers->tid, "SigCgt:", 1) & bit(SIGURG - 1))
		return true;
	/* The handler's frame would lie below the stack pointer, with these very registers. */
	for (size_t size = sizeof(stack); size; size -= 1024) {
		if (thread_memory_read(registers, sp - size, stack, size) == (long)size)
			return call_has_error_flag()
				       ? flagged_call_has_frame(registers, stack, size)
				       : memmem(stack, size, &registers->words,
						abi->frame_slots * thread_word_size(registers)) !=
						 NULL;
	}
	return true;
}

void call_set(struct thread_registers *registers, const struct thread_call *call, int steps)
{
	const struct stop_abi *abi = thread_abi(registers);

	if (call_has_error_flag()) {
		flagged_call_set(registers, call);
	} else {
		thread_register_set(registers, abi->number, (unsigned long)call->number);
		for (size_t i = 0; i < CALL_ARGUMENTS; i++)
			thread_register_set(registers, abi->arguments[i], call->arguments[i]);
	}
	thread_register_set(registers, abi->pc,
			    thread_register(registers, abi->pc) +
				    (unsigned long)(steps * call_instruction(registers)->size));
	call_forget(registers);
}

static const struct cut_call *find(bool of_partner, int number, enum call_kind kind)
{
	const struct cut_call *call =
		cut_calls_partner && of_partner ? cut_calls_partner : cut_calls_native;

	while (call->kind && call->number != number && call->kind != kind)
		call++;
	return call;
}

enum call_kind call_kind(bool of_partner, int number)
{
	if (call_has_error_flag())
		number &= ~CALL_IS_INDIRECT;
	return find(of_partner, number, CALL_OTHER)->kind;
}

int call_number(const struct thread_registers *registers, enum call_kind kind)
{
	return find(thread_is_partner(registers), -1, kind)->number;
}

/* A stopped thread's system call: what it was, and how to make the thread call again. */
#ifndef DEVICE_SAMPLERS_PTRACE_CALL_H
#define DEVICE_SAMPLERS_PTRACE_CALL_H

#include "device/samplers/ptrace/registers.h"

struct thread_call {
	unsigned long arguments[CALL_ARGUMENTS];
	int number;
};

/*
 * On x86 and MIPS the result overwrites the call's number. The kernel saves that where a tracer
 * sees it, and decides on a restart after the stop. Elsewhere the result overwrites the first
 * argument, and the kernel has decided before.
 */
FOLDED bool call_result_replaces_number(void)
{
	return stop_abi_native->result == stop_abi_native->number;
}

FOLDED bool call_has_error_flag(void)
{
	return stop_abi_native->error_flag;
}

/* What the call has given, with an error as its negative number. */
long call_result(const struct thread_registers *registers);
void call_set_result(struct thread_registers *registers, long result);

/* Where call_result_replaces_number(): whether the thread has entered the kernel for a call. */
bool call_was_entered(const struct thread_registers *registers);

/* Without this, a later stop cannot tell a call that has been dealt with from a new one. */
FOLDED bool call_can_be_forgotten(void)
{
	return stop_abi_native->saved || call_has_error_flag();
}

/* As outside a call, so that neither the kernel nor a later stop acts on it. */
void call_forget(struct thread_registers *registers);

/* The instruction that makes a call in the thread's present mode. */
const struct call_instruction *call_instruction(const struct thread_registers *registers);

/* Whether the thread is at such an instruction, or with `behind`, just past one. */
bool call_is_at_pc(const struct thread_registers *registers, bool behind);

/* Reads the call that the thread is just past. The first argument may be its result. */
void call_read(struct thread_call *call, const struct thread_registers *registers);

enum call_certainty {
	CALL_NONE,   /* the thread is at no call's end */
	CALL_LIKELY, /* it may instead be back from a handler: see call_follows_handler() */
	CALL_CERTAIN,
};

/* Finds the first argument again, where the result has overwritten it. */
enum call_certainty call_recover(struct thread_call *call,
				 const struct thread_registers *registers);

/*
 * sigreturn() puts a thread back at the end of a call that a real signal cut, and what the kernel
 * then has for a first argument is whatever the handler left. False if that cannot be the case.
 */
bool call_follows_handler(const struct thread_registers *registers);

/* Puts a call into the registers, and moves the program counter by so many call instructions. */
void call_set(struct thread_registers *registers, const struct thread_call *call, int steps);

/* `of_partner` is for the number of a 32-bit thread under a 64-bit kernel. */
enum call_kind call_kind(bool of_partner, int number);

/* The lowest number of a call of this kind. */
int call_number(const struct thread_registers *registers, enum call_kind kind);

/* Reads the thread's memory. Gives the count, or -1. */
long thread_memory_read(const struct thread_registers *registers, unsigned long address, void *out,
			size_t size);

#endif

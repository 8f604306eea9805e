/*
 * The parts of call.h for MIPS's o32 calls, which only call.c uses. A call's result overwrites its
 * number, and the flag for an error its fourth argument. Further arguments are on the stack.
 */
#ifndef DEVICE_SAMPLERS_PTRACE_FLAGGED_CALL_H
#define DEVICE_SAMPLERS_PTRACE_FLAGGED_CALL_H

#include "device/samplers/ptrace/call.h"

/* In a call's number: it went through the call "syscall", whose first argument is that number. */
#define CALL_IS_INDIRECT (1 << 16)

OPTIONAL bool flagged_call_was_entered(const struct thread_registers *registers);

/* The number is -1 if the call cannot be told, or has been forgotten. */
OPTIONAL void flagged_call_read(struct thread_call *call, const struct thread_registers *registers);

OPTIONAL enum call_certainty flagged_call_certainty(const struct thread_call *call,
						    const struct thread_registers *registers);

/* Whether the bytes below the stack pointer hold a signal frame with these very registers. */
OPTIONAL bool flagged_call_has_frame(const struct thread_registers *registers, const char *stack,
				     size_t size);

OPTIONAL void flagged_call_set(struct thread_registers *registers, const struct thread_call *call);
OPTIONAL void flagged_call_forget(const struct thread_registers *registers);

#endif

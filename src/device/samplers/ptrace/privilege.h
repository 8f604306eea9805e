/*
 * A set-user-ID program, or the like, gains nothing if it is executed under a tracer without
 * privilege. The remedy is to have it execute itself again, before its first instruction and
 * untraced.
 */
#ifndef DEVICE_SAMPLERS_PTRACE_PRIVILEGE_H
#define DEVICE_SAMPLERS_PTRACE_PRIVILEGE_H

#include "device/samplers/ptrace/call.h"

/* At PTRACE_EVENT_EXEC. If it has been lost, gives the call that repeats the exec. */
bool privilege_was_lost(struct thread_call *call, const struct thread_registers *registers);

/* At the end of the exec: makes that call the program's first instruction. */
void privilege_execute_again(const struct thread_call *call, struct thread_registers *registers);

#endif

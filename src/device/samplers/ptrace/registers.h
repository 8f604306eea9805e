/* A stopped thread's registers, as PTRACE_GETREGSET gives them: a register's `slot` is its word. */
#ifndef DEVICE_SAMPLERS_PTRACE_REGISTERS_H
#define DEVICE_SAMPLERS_PTRACE_REGISTERS_H

#include "arch/stops.h"

struct thread_registers {
	const struct arch *arch; /* the thread's own: this build's, or its partner */
	const struct stop_abi *abi;
	int tid;
	union {
		unsigned long native[ARCH_MAX_REGISTERS];
		uint32_t partner[ARCH_MAX_REGISTERS];
	} words;
};

/* False if the thread has gone, or runs code of an architecture that this build does not know. */
bool thread_registers_read(struct thread_registers *registers, int tid);
void thread_registers_write(struct thread_registers *registers);

unsigned long thread_register(const struct thread_registers *registers, unsigned slot);
void thread_register_set(struct thread_registers *registers, unsigned slot, unsigned long value);

#endif

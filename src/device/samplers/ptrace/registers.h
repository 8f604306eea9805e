/* A stopped thread's registers, as PTRACE_GETREGSET gives them: a register's `slot` is its word. */
#ifndef DEVICE_SAMPLERS_PTRACE_REGISTERS_H
#define DEVICE_SAMPLERS_PTRACE_REGISTERS_H

#include "arch/stops.h"

struct thread_registers {
	const struct arch *arch;    /* the thread's own: this build's, or its partner */
	const struct stop_abi *abi; /* use thread_abi() */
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

/* For what is constant in most builds, so that the code for other architectures is dropped. */
#define FOLDED static inline __attribute__((always_inline))

FOLDED const struct stop_abi *thread_abi(const struct thread_registers *registers)
{
	return stop_abi_partner ? registers->abi : stop_abi_native;
}

FOLDED size_t thread_word_size(const struct thread_registers *registers)
{
	return stop_abi_partner ? registers->arch->word_size : sizeof(long);
}

FOLDED bool thread_is_partner(const struct thread_registers *registers)
{
	return stop_abi_partner && thread_word_size(registers) != sizeof(long);
}

/* A request of ptrace() that takes no address. Returns whether it succeeded. */
bool thread_command(int tid, int request, long data);

/* ptrace() on the thread, as the kernel has it: PTRACE_PEEKDATA stores at `data`. */
long thread_request(const struct thread_registers *registers, int request, unsigned long address,
		    const void *data);

/* Reads or writes one of the thread's register sets. Gives its size, or 0. */
size_t thread_transfer_set(const struct thread_registers *registers, int request, unsigned set,
			   void *data, size_t size);

/* Word `index` of the array at `address` in the thread's memory, or 0 if it cannot be read. */
unsigned long thread_word(const struct thread_registers *registers, unsigned long address,
			  size_t index);

#endif

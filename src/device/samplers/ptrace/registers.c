#include "device/samplers/ptrace/registers.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

bool thread_command(int tid, int request, long data)
{
	return !syscall(SYS_ptrace, request, tid, 0L, data);
}

long thread_request(const struct thread_registers *registers, int request, unsigned long address,
		    const void *data)
{
	return syscall(SYS_ptrace, request, registers->tid, address, data);
}

size_t thread_transfer_set(const struct thread_registers *registers, int request, unsigned set,
			   void *data, size_t size)
{
	struct iovec vector = { data, size };

	return thread_request(registers, request, set, &vector) ? 0 : vector.iov_len;
}

bool thread_registers_read(struct thread_registers *registers, int tid)
{
	registers->tid = tid;
	registers->arch = arch_native;
	registers->abi = stop_abi_native;

	size_t size = thread_transfer_set(registers, PTRACE_GETREGSET, NT_PRSTATUS,
					  &registers->words, sizeof(registers->words));

	if (stop_abi_partner && size == stop_abi_partner->size * sizeof(uint32_t)) {
		registers->arch = arch_native->partner;
		registers->abi = stop_abi_partner;
		return true;
	}
	return size == stop_abi_native->size * sizeof(long);
}

void thread_registers_write(struct thread_registers *registers)
{
	/* The kernel takes no more than the set has. */
	thread_transfer_set(registers, PTRACE_SETREGSET, NT_PRSTATUS, &registers->words,
			    sizeof(registers->words));
}

unsigned long thread_register(const struct thread_registers *registers, unsigned slot)
{
	return thread_is_partner(registers) ? registers->words.partner[slot]
					    : registers->words.native[slot];
}

void thread_register_set(struct thread_registers *registers, unsigned slot, unsigned long value)
{
	if (thread_is_partner(registers))
		registers->words.partner[slot] = (uint32_t)value;
	else
		registers->words.native[slot] = value;
}

unsigned long thread_word(const struct thread_registers *registers, unsigned long address,
			  size_t index)
{
	unsigned long word = 0;

	thread_request(registers, PTRACE_PEEKDATA, address + index * thread_word_size(registers),
		       &word);
	return thread_is_partner(registers) ? (uint32_t)word : word;
}

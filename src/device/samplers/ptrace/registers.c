#include "device/samplers/ptrace/registers.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* Gives the size of the register set, or 0. */
static size_t transfer(struct thread_registers *registers, long request, size_t size)
{
	struct iovec set = { &registers->words, size };

	return syscall(SYS_ptrace, request, registers->tid, NT_PRSTATUS, &set) ? 0 : set.iov_len;
}

static bool is_partner(const struct thread_registers *registers)
{
	return stop_abi_partner && registers->abi == stop_abi_partner;
}

bool thread_registers_read(struct thread_registers *registers, int tid)
{
	registers->tid = tid;
	registers->arch = arch_native;
	registers->abi = stop_abi_native;

	size_t size = transfer(registers, PTRACE_GETREGSET, sizeof(registers->words));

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
	transfer(registers, PTRACE_SETREGSET, sizeof(registers->words));
}

unsigned long thread_register(const struct thread_registers *registers, unsigned slot)
{
	return is_partner(registers) ? registers->words.partner[slot]
				     : registers->words.native[slot];
}

void thread_register_set(struct thread_registers *registers, unsigned slot, unsigned long value)
{
	if (is_partner(registers))
		registers->words.partner[slot] = (uint32_t)value;
	else
		registers->words.native[slot] = value;
}

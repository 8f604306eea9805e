/*
 * The names of system calls, generated from the kernel's headers. A build has them for its own
 * architecture and its partner only; a recording carries the names that its reader needs.
 */
#ifndef ARCH_SYSCALLS_H
#define ARCH_SYSCALLS_H

#include "arch/arch.h"

struct syscall_table {
	const uint16_t *numbers; /* rising */
	const char *names;	 /* one after another, each terminated */
	size_t count;
};

/* Each arch/A/native defines these. The second is NULL without a partner. */
extern const struct syscall_table *const arch_native_syscalls;
extern const struct syscall_table *const arch_partner_syscalls;

struct arch_syscall {
	const char *name; /* NULL before the first */
	unsigned number;
	size_t index;
};

/*
 * Steps through the system calls by rising number:
 *
 *	for (struct arch_syscall call = { 0 }; arch_next_syscall(arch, &call);)
 */
bool arch_next_syscall(const struct arch *arch, struct arch_syscall *call);

const char *arch_syscall_name(const struct arch *arch, uint64_t number); /* or NULL */

#endif

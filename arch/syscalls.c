#include "arch/syscalls.h"

#include <string.h>

static const struct syscall_table *table_of(const struct arch *arch)
{
	if (arch == arch_native)
		return arch_native_syscalls;
	return arch == arch_native->partner ? arch_partner_syscalls : NULL;
}

bool arch_next_syscall(const struct arch *arch, struct arch_syscall *call)
{
	const struct syscall_table *table = table_of(arch);
	size_t index = call->name ? call->index + 1 : 0;

	if (!table || index >= table->count)
		return false;
	call->name = call->name ? call->name + strlen(call->name) + 1 : table->names;
	call->number = table->numbers[index];
	call->index = index;
	return true;
}

const char *arch_syscall_name(const struct arch *arch, uint64_t number)
{
	for (struct arch_syscall call = { 0 }; arch_next_syscall(arch, &call);) {
		if (call.number == number)
			return call.name;
	}
	return NULL;
}

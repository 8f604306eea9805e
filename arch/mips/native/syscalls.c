/* The system calls that a recording made on mips or mipsel can hold. */
#include "arch/syscalls.h"

#define SYSCALL_LIST "generated/syscalls_mips.h"
#define SYSCALL_TABLE native_table
#include "arch/syscall_table.def"

const struct syscall_table *const arch_native_syscalls = &native_table;
const struct syscall_table *const arch_partner_syscalls = NULL;
const struct cut_call *const cut_calls_native = native_table_cut_calls;
const struct cut_call *const cut_calls_partner = NULL;

/* What only a build for riscv64 has: checks against its kernel headers. */
#include <asm/perf_regs.h>
#include <asm/ptrace.h>

#include "arch/descriptor.h"
#include "arch/stops.h"

enum {
#define REGISTER(name, symbol, perf, dwarf, slot) SLOT_##symbol = (slot),
#include "arch/riscv64/registers.def"
#undef REGISTER
};

#define REGISTER(name, symbol, perf, dwarf, slot) CHECK_NUMBER(PERF_REG_RISCV_##symbol, perf);
#include "arch/riscv64/registers.def"
#undef REGISTER

CHECK_NUMBER(PERF_REG_RISCV_MAX, 32);
CHECK_SLOT(PC, struct user_regs_struct, pc);
CHECK_SLOT(RA, struct user_regs_struct, ra);
CHECK_SLOT(SP, struct user_regs_struct, sp);
CHECK_SLOT(S0, struct user_regs_struct, s0);
CHECK_SLOT(A0, struct user_regs_struct, a0);
CHECK_SLOT(A7, struct user_regs_struct, a7);
CHECK_SLOT(S11, struct user_regs_struct, s11);
CHECK_SLOT(T6, struct user_regs_struct, t6);

const struct arch *const arch_native = &arch_riscv64;
const struct stop_abi *const stop_abi_native = &stop_abi_riscv64;
const struct stop_abi *const stop_abi_partner = NULL;

/* What only a build for aarch64 has: checks against its kernel headers. */
#include <asm/perf_regs.h>
#include <asm/ptrace.h>

#include "arch/descriptor.h"
#include "arch/stops.h"

enum {
#define REGISTER(name, symbol, perf, dwarf, slot) SLOT_##symbol = (slot),
#include "arch/aarch64/registers.def"
#undef REGISTER
};

#define REGISTER(name, symbol, perf, dwarf, slot) CHECK_NUMBER(PERF_REG_ARM64_##symbol, perf);
#include "arch/aarch64/registers.def"
#undef REGISTER

CHECK_NUMBER(PERF_REG_ARM64_MAX, 33);
CHECK_SLOT(X0, struct user_pt_regs, regs[0]);
CHECK_SLOT(LR, struct user_pt_regs, regs[30]);
CHECK_SLOT(SP, struct user_pt_regs, sp);
CHECK_SLOT(PC, struct user_pt_regs, pc);

const struct arch *const arch_native = &arch_aarch64;
const struct stop_abi *const stop_abi_native = &stop_abi_aarch64;
const struct stop_abi *const stop_abi_partner = &stop_abi_arm;

/* What only a build for arm has: checks against its kernel headers. */
#include <asm/perf_regs.h>
#include <asm/ptrace.h>

#include "arch/descriptor.h"
#include "arch/stops.h"

enum {
#define REGISTER(name, symbol, perf, dwarf, slot) SLOT_##symbol = (slot),
#include "arch/arm/registers.def"
#undef REGISTER
};

#define REGISTER(name, symbol, perf, dwarf, slot) CHECK_NUMBER(PERF_REG_ARM_##symbol, perf);
#include "arch/arm/registers.def"
#undef REGISTER

CHECK_NUMBER(PERF_REG_ARM_MAX, 16);
CHECK_SLOT(R0, struct pt_regs, ARM_r0);
CHECK_SLOT(R10, struct pt_regs, ARM_r10);
CHECK_SLOT(FP, struct pt_regs, ARM_fp);
CHECK_SLOT(IP, struct pt_regs, ARM_ip);
CHECK_SLOT(SP, struct pt_regs, ARM_sp);
CHECK_SLOT(LR, struct pt_regs, ARM_lr);
CHECK_SLOT(PC, struct pt_regs, ARM_pc);

const struct arch *const arch_native = &arch_arm;
const struct stop_abi *const stop_abi_native = &stop_abi_arm;
const struct stop_abi *const stop_abi_partner = NULL;

/* What only a build for x86_64 has: checks against its kernel headers. */
#include <asm/perf_regs.h>
#include <asm/ptrace.h>

#include "arch/descriptor.h"
#include "arch/stops.h"

enum {
#define REGISTER(name, symbol, perf, dwarf, slot) SLOT_##symbol = (slot),
#include "arch/x86_64/registers.def"
#undef REGISTER
};

#define REGISTER(name, symbol, perf, dwarf, slot) CHECK_NUMBER(PERF_REG_X86_##symbol, perf);
#include "arch/x86_64/registers.def"
#undef REGISTER

CHECK_NUMBER(PERF_REG_X86_64_MAX, 24);
CHECK_SLOT(R15, struct pt_regs, r15);
CHECK_SLOT(R14, struct pt_regs, r14);
CHECK_SLOT(R13, struct pt_regs, r13);
CHECK_SLOT(R12, struct pt_regs, r12);
CHECK_SLOT(BP, struct pt_regs, rbp);
CHECK_SLOT(BX, struct pt_regs, rbx);
CHECK_SLOT(R11, struct pt_regs, r11);
CHECK_SLOT(R10, struct pt_regs, r10);
CHECK_SLOT(R9, struct pt_regs, r9);
CHECK_SLOT(R8, struct pt_regs, r8);
CHECK_SLOT(AX, struct pt_regs, rax);
CHECK_SLOT(CX, struct pt_regs, rcx);
CHECK_SLOT(DX, struct pt_regs, rdx);
CHECK_SLOT(SI, struct pt_regs, rsi);
CHECK_SLOT(DI, struct pt_regs, rdi);
CHECK_SLOT(IP, struct pt_regs, rip);
CHECK_SLOT(CS, struct pt_regs, cs);
CHECK_SLOT(FLAGS, struct pt_regs, eflags);
CHECK_SLOT(SP, struct pt_regs, rsp);
CHECK_SLOT(SS, struct pt_regs, ss);

const struct arch *const arch_native = &arch_x86_64;
const struct stop_abi *const stop_abi_native = &stop_abi_x86_64;
const struct stop_abi *const stop_abi_partner = &stop_abi_x86;

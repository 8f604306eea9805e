/* What only a build for x86 has: checks against its kernel headers. */
#include <asm/perf_regs.h>
#include <asm/ptrace.h>

#include "arch/descriptor.h"
#include "arch/stops.h"

enum {
#define REGISTER(name, symbol, perf, dwarf, slot) SLOT_##symbol = (slot),
#include "arch/x86/registers.def"
#undef REGISTER
};

#define REGISTER(name, symbol, perf, dwarf, slot) CHECK_NUMBER(PERF_REG_X86_##symbol, perf);
#include "arch/x86/registers.def"
#undef REGISTER

CHECK_NUMBER(PERF_REG_X86_32_MAX, 16);
CHECK_SLOT(BX, struct pt_regs, ebx);
CHECK_SLOT(CX, struct pt_regs, ecx);
CHECK_SLOT(DX, struct pt_regs, edx);
CHECK_SLOT(SI, struct pt_regs, esi);
CHECK_SLOT(DI, struct pt_regs, edi);
CHECK_SLOT(BP, struct pt_regs, ebp);
CHECK_SLOT(AX, struct pt_regs, eax);
CHECK_SLOT(DS, struct pt_regs, xds);
CHECK_SLOT(ES, struct pt_regs, xes);
CHECK_SLOT(FS, struct pt_regs, xfs);
CHECK_SLOT(GS, struct pt_regs, xgs);
CHECK_SLOT(IP, struct pt_regs, eip);
CHECK_SLOT(CS, struct pt_regs, xcs);
CHECK_SLOT(FLAGS, struct pt_regs, eflags);
CHECK_SLOT(SP, struct pt_regs, esp);
CHECK_SLOT(SS, struct pt_regs, xss);

const struct arch *const arch_native = &arch_x86;
const struct stop_abi *const stop_abi_native = &stop_abi_x86;
const struct stop_abi *const stop_abi_partner = NULL;

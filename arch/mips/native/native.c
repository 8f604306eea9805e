/* What only a build for mips or mipsel has: checks against its kernel headers. */
#include <asm/perf_regs.h>
#include <asm/reg.h>

#include "arch/descriptor.h"
#include "arch/stops.h"
#include "base/byte_order.h"

#define MIPS32_EF_PC MIPS32_EF_CP0_EPC

#define REGISTER(name, symbol, perf, dwarf, slot)                                                  \
	CHECK_NUMBER(PERF_REG_MIPS_##symbol, perf);                                                \
	CHECK_NUMBER(MIPS32_EF_##symbol, slot);
#include "arch/mips/registers.def"
#undef REGISTER

CHECK_NUMBER(PERF_REG_MIPS_MAX, 32);

const struct arch *const arch_native = NATIVE_BIG_ENDIAN ? &arch_mips : &arch_mipsel;
const struct stop_abi *const stop_abi_native = &stop_abi_mips;
const struct stop_abi *const stop_abi_partner = NULL;

/* 32-bit MIPS with the o32 ABI, in both byte orders: MIPS32 and MIPS16 code. */
#include <elf.h>

#include "arch/descriptor.h"

enum {
#define REGISTER REGISTER_CONSTANT
#include "arch/mips/registers.def"
#undef REGISTER
};

static const struct arch_register registers[] = {
#define REGISTER REGISTER_ENTRY
#include "arch/mips/registers.def"
#undef REGISTER
};

static const struct arch_alias aliases[] = {
	ALIAS("at", R1, 4),	     RANGE("v#", 0, 1, R2, 4),	RANGE("a#", 0, 3, R4, 4),
	RANGE("t#", 0, 7, R8, 4),    RANGE("s#", 0, 7, R16, 4), RANGE("t#", 8, 9, R24, 4),
	ALIAS("gp", R28, 4),	     ALIAS("sp", R29, 4),	ALIAS("fp", R30, 4),
	ALIAS("s8", R30, 4),	     ALIAS("ra", R31, 4),	RANGE("$#", 1, 25, R1, 4),
	RANGE("$#", 28, 31, R28, 4), ALIAS("$sp", R29, 4),	ALIAS("$fp", R30, 4),
};

/* A 64-bit kernel, which calls itself mips64, runs these programs too. */
static const char *const machines[] = { "mips", NULL };

#define ALL_REGISTERS (REGISTERS(PC, R25) | REGISTERS(R28, R31))

/* clang-format off */
#define DESCRIPTOR(text, is_big) { \
	.name = (text), \
	.machines = machines, \
	.elf_machine = EM_MIPS, \
	.word_size = 4, \
	.big_endian = (is_big), \
	.instruction_unit = 4, \
	.registers = registers, \
	.register_count = COUNT_OF(registers), \
	.all_registers = ALL_REGISTERS, \
	.unwind_registers = ALL_REGISTERS, \
	.chain_registers = REGISTERS(PC, PC) | REGISTERS(R29, R31), \
	.pc = REGISTER_PC, \
	.sp = REGISTER_R29, \
	.frame_pointer = REGISTER_R30, /* MIPS16 code uses r17 */ \
	.link = REGISTER_R31, \
	.return_value = REGISTER_R2, \
	.argument_count = 4, \
	.arguments = { REGISTER_R4, REGISTER_R5, REGISTER_R6, REGISTER_R7 }, \
	.argument_gap = 4, /* the callee may keep the first four there */ \
	.pt_regs_shift = 2, \
	.first_call = 4000, \
	.code_address_mask = UINT32_MAX - 1, \
	.probe_pc = "c0_epc", \
	.sdt_syntax = ARCH_SDT_MIPS, \
	.uretprobes_go_stale = true, \
	.uprobes_share_address = true, \
	.kprobes_may_panic = true, \
	.short_code = { "MIPS16", "-mno-mips16", { 0x6500, 0x0c00 } }, /* or microMIPS */ \
	.aliases = aliases, \
	.alias_count = COUNT_OF(aliases), \
}
/* clang-format on */

const struct arch arch_mips = DESCRIPTOR("mips", true);
const struct arch arch_mipsel = DESCRIPTOR("mipsel", false);

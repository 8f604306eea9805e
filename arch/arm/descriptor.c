/* 32-bit Arm: ARM and Thumb code, hard and soft float. */
#include <elf.h>

#include "arch/descriptor.h"

enum {
#define REGISTER REGISTER_CONSTANT
#include "arch/arm/registers.def"
#undef REGISTER
};

static const struct arch_register registers[] = {
#define REGISTER REGISTER_ENTRY
#include "arch/arm/registers.def"
#undef REGISTER
};

static const struct arch_alias aliases[] = {
	RANGE("r#", 11, 15, FP, 4), RANGE("a#", 1, 4, R0, 4), RANGE("v#", 1, 8, R4, 4),
	ALIAS("sb", R9, 4),	    ALIAS("sl", R10, 4),
};

static const struct arch_unit units[] = {
	{ "cs_etm", "CoreSight ETM", ARCH_UNIT_AUX },
};

static const char *const machines[] = { "arm", NULL };

const struct arch arch_arm = {
	.name = "arm",
	.machines = machines,
	.elf_machine = EM_ARM,
	.word_size = 4,
	.instruction_unit = 4,
	.registers = registers,
	.register_count = COUNT_OF(registers),
	.all_registers = REGISTERS(R0, PC),
	.unwind_registers = REGISTERS(R0, PC),
	.chain_registers = REGISTERS(R7, R7) | REGISTERS(FP, PC),
	.pc = REGISTER_PC,
	.sp = REGISTER_SP,
	.frame_pointer = REGISTER_FP, /* Thumb code uses r7 */
	.link = REGISTER_LR,
	.return_value = REGISTER_R0,
	.argument_count = 4,
	.arguments = { REGISTER_R0, REGISTER_R1, REGISTER_R2, REGISTER_R3 },
	.code_address_mask = UINT32_MAX - 1,
	.probe_pc = "pc",
	.sdt_syntax = ARCH_SDT_ARM,
	.return_probes_lack_state = true,
	.uretprobes_go_stale = true,
	.short_code = { "Thumb", "-marm", { 0xbf00, 0x46c0 } },
	.aliases = aliases,
	.alias_count = COUNT_OF(aliases),
	.units = units,
	.unit_count = COUNT_OF(units),
};

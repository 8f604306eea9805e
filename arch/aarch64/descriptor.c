/* 64-bit Arm. */
#include <elf.h>

#include "arch/descriptor.h"

enum {
#define REGISTER REGISTER_CONSTANT
#include "arch/aarch64/registers.def"
#undef REGISTER
};

static const struct arch_register registers[] = {
#define REGISTER REGISTER_ENTRY
#include "arch/aarch64/registers.def"
#undef REGISTER
};

static const struct arch_alias aliases[] = {
	RANGE("w#", 0, 30, X0, 4),
	ALIAS("x30", LR, 8),
	ALIAS("fp", X29, 8),
	ALIAS("wsp", SP, 4),
};

static const struct arch_unit units[] = {
	{ "cs_etm", "CoreSight ETM", ARCH_UNIT_AUX },
	{ "arm_spe", "Arm SPE", ARCH_UNIT_AUX },
};

/* CONFIG_ARM64_VA_BITS. With 52, a program still gets 48 unless it asks for more. */
static const uint8_t address_sizes[] = { 36, 39, 42, 47, 48, 0 };

static const char *const machines[] = { "aarch64", "arm64", NULL };

const struct arch arch_aarch64 = {
	.name = "aarch64",
	.machines = machines,
	.elf_machine = EM_AARCH64,
	.word_size = 8,
	.instruction_unit = 4,
	.registers = registers,
	.register_count = COUNT_OF(registers),
	.partner = &arch_arm,
	.all_registers = REGISTERS(X0, PC),
	.unwind_registers = REGISTERS(X0, PC),
	.chain_registers = REGISTERS(X7, X7) | REGISTERS(X11, X15) | REGISTERS(X29, PC),
	.pc = REGISTER_PC,
	.sp = REGISTER_SP,
	.frame_pointer = REGISTER_X29,
	.link = REGISTER_LR,
	.return_value = REGISTER_X0,
	.argument_count = 8,
	.arguments = { REGISTER_X0, REGISTER_X1, REGISTER_X2, REGISTER_X3, REGISTER_X4, REGISTER_X5,
		       REGISTER_X6, REGISTER_X7 },
	.code_address_mask = ((uint64_t)1 << 48) - 1,
	.probe_pc = "pc",
	.sdt_syntax = ARCH_SDT_AARCH64,
	.address_sizes = address_sizes,
	.aliases = aliases,
	.alias_count = COUNT_OF(aliases),
	.units = units,
	.unit_count = COUNT_OF(units),
};

/* 64-bit RISC-V. perf gives the program counter the number of x0, which is always zero. */
#include <elf.h>

#include "arch/descriptor.h"

enum {
#define REGISTER REGISTER_CONSTANT
#include "arch/riscv64/registers.def"
#undef REGISTER
};

static const struct arch_register registers[] = {
#define REGISTER REGISTER_ENTRY
#include "arch/riscv64/registers.def"
#undef REGISTER
};

static const struct arch_alias aliases[] = {
	RANGE("x#", 1, 31, RA, 8),
	ALIAS("fp", S0, 8),
};

static const char *const machines[] = { "riscv64", NULL };

const struct arch arch_riscv64 = {
	.name = "riscv64",
	.machines = machines,
	.elf_machine = EM_RISCV,
	.word_size = 8,
	.instruction_unit = 2,
	.registers = registers,
	.register_count = COUNT_OF(registers),
	.all_registers = REGISTERS(PC, T6),
	.unwind_registers = REGISTERS(PC, T6),
	.chain_registers = REGISTERS(PC, SP) | REGISTERS(S0, S0),
	.pc = REGISTER_PC,
	.sp = REGISTER_SP,
	.frame_pointer = REGISTER_S0,
	.link = REGISTER_RA,
	.return_value = REGISTER_A0,
	.argument_count = 8,
	.arguments = { REGISTER_A0, REGISTER_A1, REGISTER_A2, REGISTER_A3, REGISTER_A4, REGISTER_A5,
		       REGISTER_A6, REGISTER_A7 },
	.code_address_mask = UINT64_MAX,
	.probe_pc = "epc",
	.sdt_syntax = ARCH_SDT_RISCV,
	.aliases = aliases,
	.alias_count = COUNT_OF(aliases),
};

/* 32-bit x86, whose programs pass all arguments on the stack. */
#include <elf.h>

#include "arch/descriptor.h"

enum {
#define REGISTER REGISTER_CONSTANT
#include "arch/x86/registers.def"
#undef REGISTER
};

static const struct arch_register registers[] = {
#define REGISTER REGISTER_ENTRY
#include "arch/x86/registers.def"
#undef REGISTER
};

static const struct arch_alias aliases[] = {
	ALIAS("eax", AX, 4), ALIAS("ax", AX, 2),
	ALIAS("al", AX, 1),  { .name = "ah", .perf = REGISTER_AX, .size = 1, .shift = 8 },
	ALIAS("ebx", BX, 4), ALIAS("bx", BX, 2),
	ALIAS("bl", BX, 1),  { .name = "bh", .perf = REGISTER_BX, .size = 1, .shift = 8 },
	ALIAS("ecx", CX, 4), ALIAS("cx", CX, 2),
	ALIAS("cl", CX, 1),  { .name = "ch", .perf = REGISTER_CX, .size = 1, .shift = 8 },
	ALIAS("edx", DX, 4), ALIAS("dx", DX, 2),
	ALIAS("dl", DX, 1),  { .name = "dh", .perf = REGISTER_DX, .size = 1, .shift = 8 },
	ALIAS("esi", SI, 4), ALIAS("si", SI, 2),
	ALIAS("edi", DI, 4), ALIAS("di", DI, 2),
	ALIAS("ebp", BP, 4), ALIAS("bp", BP, 2),
	ALIAS("esp", SP, 4), ALIAS("sp", SP, 2),
	ALIAS("eip", IP, 4), ALIAS("eflags", FLAGS, 4),
	ALIAS("pc", IP, 4),
};

static const struct arch_unit units[] = {
	{ "intel_pt", "Intel PT", ARCH_UNIT_AUX },     { "intel_bts", "Intel BTS", ARCH_UNIT_AUX },
	{ "cpu", "PEBS", ARCH_UNIT_PRECISE },	       { "cpu_core", "PEBS", ARCH_UNIT_PRECISE },
	{ "cpu_atom", "PEBS", ARCH_UNIT_PRECISE },     { "ibs_op", "AMD IBS", ARCH_UNIT_PRECISE },
	{ "ibs_fetch", "AMD IBS", ARCH_UNIT_PRECISE },
};

static const char *const machines[] = { "i386", "i486", "i586", "i686", NULL };

const struct arch arch_x86 = {
	.name = "x86",
	.machines = machines,
	.elf_machine = EM_386,
	.word_size = 4,
	.instruction_unit = 1,
	.registers = registers,
	.register_count = COUNT_OF(registers),
	.all_registers = REGISTERS(AX, GS),
	.unwind_registers = REGISTERS(AX, IP),
	.chain_registers = REGISTERS(CX, CX) | REGISTERS(BP, IP),
	.pc = REGISTER_IP,
	.sp = REGISTER_SP,
	.frame_pointer = REGISTER_BP,
	.link = ARCH_NO_REGISTER,
	.return_value = REGISTER_AX,
	.argument_gap = 1, /* the return address */
	.code_address_mask = UINT32_MAX,
	.probe_pc = "ip",
	.sdt_syntax = ARCH_SDT_ATT,
	.aliases = aliases,
	.alias_count = COUNT_OF(aliases),
	.units = units,
	.unit_count = COUNT_OF(units),
};

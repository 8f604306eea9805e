/* 64-bit x86, with the System V calling convention. */
#include <elf.h>

#include "arch/descriptor.h"

enum {
#define REGISTER REGISTER_CONSTANT
#include "arch/x86_64/registers.def"
#undef REGISTER
};

static const struct arch_register registers[] = {
#define REGISTER REGISTER_ENTRY
#include "arch/x86_64/registers.def"
#undef REGISTER
};

static const struct arch_alias aliases[] = {
	ALIAS("rax", AX, 8),
	ALIAS("eax", AX, 4),
	ALIAS("ax", AX, 2),
	ALIAS("al", AX, 1),
	{ .name = "ah", .perf = REGISTER_AX, .size = 1, .shift = 8 },
	ALIAS("rbx", BX, 8),
	ALIAS("ebx", BX, 4),
	ALIAS("bx", BX, 2),
	ALIAS("bl", BX, 1),
	{ .name = "bh", .perf = REGISTER_BX, .size = 1, .shift = 8 },
	ALIAS("rcx", CX, 8),
	ALIAS("ecx", CX, 4),
	ALIAS("cx", CX, 2),
	ALIAS("cl", CX, 1),
	{ .name = "ch", .perf = REGISTER_CX, .size = 1, .shift = 8 },
	ALIAS("rdx", DX, 8),
	ALIAS("edx", DX, 4),
	ALIAS("dx", DX, 2),
	ALIAS("dl", DX, 1),
	{ .name = "dh", .perf = REGISTER_DX, .size = 1, .shift = 8 },
	ALIAS("rsi", SI, 8),
	ALIAS("esi", SI, 4),
	ALIAS("si", SI, 2),
	ALIAS("sil", SI, 1),
	ALIAS("rdi", DI, 8),
	ALIAS("edi", DI, 4),
	ALIAS("di", DI, 2),
	ALIAS("dil", DI, 1),
	ALIAS("rbp", BP, 8),
	ALIAS("ebp", BP, 4),
	ALIAS("bp", BP, 2),
	ALIAS("bpl", BP, 1),
	ALIAS("rsp", SP, 8),
	ALIAS("esp", SP, 4),
	ALIAS("sp", SP, 2),
	ALIAS("spl", SP, 1),
	ALIAS("rip", IP, 8),
	ALIAS("eip", IP, 4),
	ALIAS("eflags", FLAGS, 4),
	ALIAS("rflags", FLAGS, 8),
	RANGE("r#d", 8, 15, R8, 4),
	RANGE("r#w", 8, 15, R8, 2),
	RANGE("r#b", 8, 15, R8, 1),
	ALIAS("pc", IP, 8),
};

static const struct arch_unit units[] = {
	{ "intel_pt", "Intel PT", ARCH_UNIT_AUX },     { "intel_bts", "Intel BTS", ARCH_UNIT_AUX },
	{ "cpu", "PEBS", ARCH_UNIT_PRECISE },	       { "cpu_core", "PEBS", ARCH_UNIT_PRECISE },
	{ "cpu_atom", "PEBS", ARCH_UNIT_PRECISE },     { "ibs_op", "AMD IBS", ARCH_UNIT_PRECISE },
	{ "ibs_fetch", "AMD IBS", ARCH_UNIT_PRECISE },
};

static const char *const machines[] = { "x86_64", "amd64", NULL };

const struct arch arch_x86_64 = {
	.name = "x86_64",
	.machines = machines,
	.elf_machine = EM_X86_64,
	.word_size = 8,
	.instruction_unit = 1,
	.registers = registers,
	.register_count = COUNT_OF(registers),
	.partner = &arch_x86,
	/* A 64-bit kernel refuses ds, es, fs and gs, for 32-bit processes too. */
	.all_registers = REGISTERS(AX, SS) | REGISTERS(R8, R15),
	/* Stack realignment and hand-written code keep the frame's base in any of these. */
	.unwind_registers = REGISTERS(AX, IP) | REGISTERS(R8, R15),
	.chain_registers = REGISTERS(CX, CX) | REGISTERS(BP, IP) | REGISTERS(R10, R10),
	.pc = REGISTER_IP,
	.sp = REGISTER_SP,
	.frame_pointer = REGISTER_BP,
	.link = ARCH_NO_REGISTER,
	.return_value = REGISTER_AX,
	.argument_count = 6,
	.arguments = { REGISTER_DI, REGISTER_SI, REGISTER_DX, REGISTER_CX, REGISTER_R8,
		       REGISTER_R9 },
	.argument_gap = 1, /* the return address */
	.code_address_mask = UINT64_MAX,
	.probe_pc = "ip",
	.sdt_syntax = ARCH_SDT_ATT,
	.aliases = aliases,
	.alias_count = COUNT_OF(aliases),
	.units = units,
	.unit_count = COUNT_OF(units),
};

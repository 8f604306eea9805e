/* Expected numbers are those of each architecture's ABI document and of the C library. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <elf.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "arch/descriptor.h"
#include "arch/syscalls.h"

static void test_machine_names_find_their_architecture(void **state)
{
	static const char *const pairs[][2] = {
		{ "x86_64", "x86_64" },	  { "x86", "x86" },	  { "i686", "x86" },
		{ "i386", "x86" },	  { "armv7l", "arm" },	  { "armv5tejl", "arm" },
		{ "armv8l", "arm" },	  { "arm64", "aarch64" }, { "aarch64", "aarch64" },
		{ "riscv64", "riscv64" },
	};
	struct utsname machine;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(pairs); i++)
		assert_string_equal(arch_by_name(pairs[i][0])->name, pairs[i][1]);
	assert_null(arch_by_name("ppc"));
	assert_null(arch_by_name(""));
	assert_int_equal(uname(&machine), 0);
	assert_ptr_equal(arch_by_name(machine.machine), arch_native);
}

static void test_elf_class_must_match_the_machine(void **state)
{
	(void)state;
	assert_string_equal(arch_by_elf(EM_386, 4, false)->name, "x86");
	assert_string_equal(arch_by_elf(EM_RISCV, 8, false)->name, "riscv64");
	assert_null(arch_by_elf(EM_RISCV, 4, false));
	assert_null(arch_by_elf(EM_X86_64, 4, false));
}

static void test_byte_order_picks_the_descriptor(void **state)
{
	(void)state;
	assert_string_equal(arch_by_elf(EM_MIPS, 4, true)->name, "mips");
	assert_string_equal(arch_by_elf(EM_MIPS, 4, false)->name, "mipsel");
	assert_string_equal(arch_in_order(arch_by_name("mips"), false)->name, "mipsel");
	assert_string_equal(arch_in_order(arch_by_name("mips64"), true)->name, "mips");
	assert_null(arch_in_order(arch_by_name("armv7b"), true));
	assert_null(arch_in_order(NULL, false));
}

static void test_32_bit_samples_get_the_partner(void **state)
{
	const struct arch *wide = arch_by_name("aarch64");
	const struct arch *narrow = arch_by_name("arm");

	(void)state;
	assert_ptr_equal(arch_for_abi(wide, PERF_SAMPLE_REGS_ABI_32), narrow);
	assert_ptr_equal(arch_for_abi(wide, PERF_SAMPLE_REGS_ABI_64), wide);
	assert_ptr_equal(arch_for_abi(wide, PERF_SAMPLE_REGS_ABI_NONE), wide);
	assert_ptr_equal(arch_for_abi(narrow, PERF_SAMPLE_REGS_ABI_32), narrow);
}

static void check_descriptor(const struct arch *arch)
{
	uint64_t needed = bit(arch->pc) | bit(arch->sp) | bit(arch->frame_pointer);
	uint64_t listed = 0;

	for (size_t i = 0; i < arch->register_count; i++) {
		const struct arch_register *entry = &arch->registers[i];

		listed |= bit(entry->perf);
		assert_ptr_equal(arch_register_by_name(arch, entry->name), entry);
		assert_ptr_equal(arch_register_by_perf(arch, entry->perf), entry);
		if (entry->dwarf != ARCH_NO_REGISTER)
			assert_ptr_equal(arch_register_by_dwarf(arch, entry->dwarf), entry);
	}
	for (size_t i = 0; i < arch->alias_count; i++) {
		const struct arch_alias *alias = &arch->aliases[i];

		assert_int_equal(alias->name[sizeof(alias->name) - 1], 0);
		for (unsigned offset = 0; alias->first + offset <= alias->last; offset++)
			assert_true(listed & bit(alias->perf + offset));
	}
	needed |= arch->link == ARCH_NO_REGISTER ? 0 : bit(arch->link);
	needed |= arch->partner ? arch->partner->unwind_registers : 0;
	assert_int_equal(listed, arch->all_registers);
	assert_int_equal(needed & ~arch->unwind_registers, 0);
	assert_int_equal(arch->unwind_registers & ~listed, 0);
	assert_int_equal(arch->chain_registers & ~arch->unwind_registers, 0);
	needed = bit(arch->pc) | bit(arch->sp) | bit(arch->frame_pointer) |
		 (arch->link == ARCH_NO_REGISTER ? 0 : bit(arch->link)) |
		 (arch->partner ? arch->partner->chain_registers : 0);
	assert_int_equal(needed & ~arch->chain_registers, 0);
	assert_null(arch_register_by_dwarf(arch, ARCH_NO_REGISTER));
}

static void test_each_descriptor_agrees_with_itself(void **state)
{
	static const struct arch *const all[] = {
#define ARCHITECTURE(name) &arch_##name,
#define OTHER_ORDER ARCHITECTURE
#include "arch/table.def"
#undef ARCHITECTURE
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(all); i++) {
		assert_ptr_equal(arch_at(i), all[i]);
		check_descriptor(all[i]);
	}
	assert_null(arch_at(COUNT_OF(all)));
}

static void test_assembler_names_have_their_number_and_width(void **state)
{
	static const struct {
		const char *arch;
		const char *name;
		uint8_t dwarf;
		uint8_t size;
		uint8_t shift;
	} cases[] = {
		{ "x86_64", "rdx", 1, 8, 0 },	{ "x86_64", "EDI", 5, 4, 0 },
		{ "x86_64", "ax", 0, 2, 0 },	{ "x86_64", "ch", 2, 1, 8 },
		{ "x86_64", "sil", 4, 1, 0 },	{ "x86_64", "r8d", 8, 4, 0 },
		{ "x86_64", "r15b", 15, 1, 0 }, { "x86_64", "r12", 12, 8, 0 },
		{ "x86_64", "rip", 16, 8, 0 },	{ "x86", "edx", 2, 4, 0 },
		{ "x86", "esp", 4, 4, 0 },	{ "x86", "bl", 3, 1, 0 },
		{ "aarch64", "w0", 0, 4, 0 },	{ "aarch64", "w30", 30, 4, 0 },
		{ "aarch64", "fp", 29, 8, 0 },	{ "aarch64", "sp", 31, 8, 0 },
		{ "arm", "r13", 13, 4, 0 },	{ "arm", "sl", 10, 4, 0 },
		{ "arm", "r1", 1, 4, 0 },	{ "riscv64", "a0", 10, 8, 0 },
		{ "riscv64", "s2", 18, 8, 0 },	{ "riscv64", "x31", 31, 8, 0 },
		{ "riscv64", "fp", 8, 8, 0 },
	};
	struct arch_register_part part;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_true(arch_register_part(arch_by_name(cases[i].arch), cases[i].name, &part));
		assert_int_equal(part.whole->dwarf, cases[i].dwarf);
		assert_int_equal(part.size, cases[i].size);
		assert_int_equal(part.shift, cases[i].shift);
	}
}

static void test_names_of_no_register_are_refused(void **state)
{
	static const char *const pairs[][2] = {
		{ "x86_64", "ds" },    { "x86_64", "r7d" }, { "x86_64", "r16d" },
		{ "x86_64", "r8dd" },  { "x86_64", "" },    { "x86", "rax" },
		{ "aarch64", "w31" },  { "aarch64", "w" },  { "aarch64", "w01" },
		{ "aarch64", "w100" }, { "arm", "r16" },    { "riscv64", "x0" },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(pairs); i++)
		assert_null(arch_register_by_name(arch_by_name(pairs[i][0]), pairs[i][1]));
}

static void test_code_mask_follows_the_size_of_the_address_space(void **state)
{
	const struct arch *arch = arch_by_name("aarch64");

	(void)state;
	assert_int_equal(0x002affff9a001234 & arch_code_mask(arch, 0xffffd0001000), 0xffff9a001234);
	assert_int_equal(0x002a5bff9a001234 & arch_code_mask(arch, 0x7fd0001000), 0x7f9a001234);
	assert_int_equal(arch_code_mask(arch, 0x420000), arch->code_address_mask);
	assert_int_equal(0x10431 & arch_code_mask(arch_by_name("arm"), 0xbe001000), 0x10430);
}

static void test_units_are_found_by_their_name_in_sysfs(void **state)
{
	const struct arch *arch = arch_by_name("aarch64");

	(void)state;
	assert_int_equal(arch_unit_by_pmu(arch, "arm_spe_0")->kind, ARCH_UNIT_AUX);
	assert_null(arch_unit_by_pmu(arch, "arm_special"));
	assert_null(arch_unit_by_pmu(arch, "intel_pt"));
	assert_int_equal(arch_unit_by_pmu(arch_by_name("x86"), "ibs_op")->kind, ARCH_UNIT_PRECISE);
}

static void test_system_calls_have_the_c_librarys_numbers(void **state)
{
	struct arch_syscall call = { 0 };
	long previous = -1;

	(void)state;
	assert_string_equal(arch_syscall_name(arch_native, SYS_openat), "openat");
	assert_string_equal(arch_syscall_name(arch_native, SYS_perf_event_open), "perf_event_open");
	assert_null(arch_syscall_name(arch_native, bit(32) + SYS_openat));
	for (; arch_next_syscall(arch_native, &call); previous = call.number)
		assert_true(call.number > previous && *call.name);
	assert_true(call.index > 250);
	/* Both partners have kept the numbers of the first Linux. */
	if (arch_native->partner)
		assert_string_equal(arch_syscall_name(arch_native->partner, 4), "write");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_machine_names_find_their_architecture),
		cmocka_unit_test(test_elf_class_must_match_the_machine),
		cmocka_unit_test(test_byte_order_picks_the_descriptor),
		cmocka_unit_test(test_32_bit_samples_get_the_partner),
		cmocka_unit_test(test_each_descriptor_agrees_with_itself),
		cmocka_unit_test(test_assembler_names_have_their_number_and_width),
		cmocka_unit_test(test_names_of_no_register_are_refused),
		cmocka_unit_test(test_code_mask_follows_the_size_of_the_address_space),
		cmocka_unit_test(test_units_are_found_by_their_name_in_sysfs),
		cmocka_unit_test(test_system_calls_have_the_c_librarys_numbers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

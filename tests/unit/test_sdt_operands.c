/* The operands are as gcc and clang write them; what they mean is from each assembler's manual. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "device/features/probes/sdt_operand.h"

#undef fail
#include <cmocka.h>

static void check(const char *arch, const char *operands, const char *expected)
{
	const struct binary binary = { .arch = arch_by_name(arch) };
	char fetches[512];

	sdt_translate_operands(&binary, operands, fetches, sizeof(fetches));
	assert_string_equal(fetches, expected);
}

static void test_x86_operands(void **state)
{
	(void)state;
	check("x86_64", "-1@%ah 2@%r9w 8@%rdi", "arg1=%ah:s8 arg2=%r9w:u16 arg3=%rdi:u64");
	check("x86_64", "-4@-20(%rbp) 8f@(%rax)", "arg1=-20(%rbp):s32 arg2=+0(%rax):x64");
	check("x86_64", "4@16(%rax,%rdx,8) 1@(%rsi, %rcx)",
	      "arg1=+16(%rax+%rdx*8):u32 arg2=+0(%rsi+%rcx*1):u8");
	check("x86_64", "-4@$-5 8@$0x10 %rbx", "arg1=\\-5:s32 arg2=\\16:u64 arg3=%rbx:s64");
	check("x86", "-8@%eax 8@4(%esp) 4@4096(,%eax,4)",
	      "arg1=%eax:s32 arg2=+4(%esp):u64 arg3=+0(\\4096+%eax*4):u32");
}

static void test_arm_operands(void **state)
{
	(void)state;
	check("aarch64", "-4@x1 8@[sp, 24] 4@[x0] -4@-5 4@wzr",
	      "arg1=%x1:s32 arg2=+24(%sp):u64 arg3=+0(%x0):u32 arg4=\\-5:s32 arg5=\\0:u32");
	check("aarch64", "1@[x0, x1] -4@[x29, #-4]", "arg1=+0(%x0+%x1*1):u8 arg2=-4(%x29):s32");
	check("arm", "4@r3 -4@[fp, #-8] -4@#7 -4@[r0, r1, lsl #2]",
	      "arg1=%r3:u32 arg2=-8(%fp):s32 arg3=\\7:s32 arg4=+0(%r0+%r1*4):s32");
}

static void test_riscv_operands(void **state)
{
	(void)state;
	check("riscv64", "8@a0 -4@-20(s0) -4@42 8@zero",
	      "arg1=%a0:u64 arg2=-20(%s0):s32 arg3=\\42:s32 arg4=\\0:u64");
}

static void test_unreadable_operand_costs_only_itself(void **state)
{
	(void)state;
	check("x86_64", "8@%xmm0 4@%fs:16 4@gone(%rip) 3@%eax 4@ 4@%eax",
	      "arg1=? arg2=? arg3=? arg4=? arg5=? arg6=%eax:u32");
	check("aarch64", "4@[x1, #:lo12:.LANCHOR0] 4@[x0, w1, sxtw 2]", "arg1=? arg2=?");
	check("arm", "4@[r0, -r1]", "arg1=?");
	check("arm", "", "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_x86_operands),
		cmocka_unit_test(test_arm_operands),
		cmocka_unit_test(test_riscv_operands),
		cmocka_unit_test(test_unreadable_operand_costs_only_itself),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

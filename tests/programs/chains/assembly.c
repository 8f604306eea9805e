/* Runs its phases in and under x86_64 assembly code that has no unwind information. */
#include "phases.h"
#include "routines.h"

ROUTINE(bare, SPIN "ret");
ROUTINE(framed, "push %rbp; mov %rsp, %rbp; sub $64, %rsp;" SPIN "call *%rsi; leave; ret");

/* It uses %rbp for data, and keeps a code address on its stack. */
ROUTINE(frameless, "push %rbp; push %rbx; push %rsi; mov $7, %ebp; mov $9, %ebx;" SPIN
		   "call *%rsi; pop %rsi; pop %rbx; pop %rbp; ret");

/* Like much cryptographic code, it aligns its stack and keeps the old pointer there. */
ROUTINE(realigned, "mov %rsp, %rax; sub $200, %rsp; and $-64, %rsp; mov %rax, 16(%rsp);"
		   "xor %eax, %eax;" SPIN "call *%rsi; mov 16(%rsp), %rsp; ret");

/* It has a table entry, which leaves its pushes out. */
ROUTINE(misdescribed, ".cfi_startproc; push %rbx; push %rbx; push %rsi;" SPIN
		      "call *%rsi; pop %rsi; pop %rbx; pop %rbx; ret; .cfi_endproc");

/* Leaves return addresses below the stack pointer, for a careless scan to find. */
FUNCTION void litter(int depth) /* NOLINT(misc-no-recursion) */
{
	if (depth)
		litter(depth - 1);
	KEEP(&depth);
}

#define RUN(routine) PHASE(#routine, (litter(20), routine(leaf_rounds * 4L, leaf)))

FUNCTION void in_assembly(void)
{
	RUN(bare);
	RUN(framed);
	RUN(frameless);
	RUN(realigned);
	RUN(misdescribed);
}

int main(int argc, char **argv)
{
	plan_phases(argc, argv);
	in_assembly();
	return 0;
}

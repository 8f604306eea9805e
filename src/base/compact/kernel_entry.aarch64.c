/* syscall() and clone(). musl's take variable arguments, and with that 660 bytes. */

/* The arguments arrive in x1 to x6. A result from -4095 to -1 is an error's number. */
__asm__(".text\n"
	".globl syscall\n"
	".type syscall, %function\n"
	"syscall:\n"
	"	mov x8, x0\n"
	"	mov x0, x1\n"
	"	mov x1, x2\n"
	"	mov x2, x3\n"
	"	mov x3, x4\n"
	"	mov x4, x5\n"
	"	mov x5, x6\n"
	"	svc 0\n"
	".Lgive_result:\n"
	"	cmn x0, 4095\n"
	"	b.cs 1f\n"
	"	ret\n"
	"1:	stp x0, x30, [sp, -16]!\n"
	"	bl __errno_location\n"
	"	ldp x1, x30, [sp], 16\n"
	"	neg w1, w1\n"
	"	str w1, [x0]\n"
	"	mov x0, -1\n"
	"	ret\n"
	".size syscall, . - syscall\n"

	/*
	 * Only for a child with CLONE_VM, an aligned stack, and no flag that needs more arguments.
	 * It starts with the parent's registers, so the function and its argument wait in two.
	 */
	".globl clone\n"
	".type clone, %function\n"
	"clone:\n"
	"	mov x9, x0\n"
	"	mov x10, x3\n"
	"	mov w0, w2\n"
	"	mov x8, 220\n" /* SYS_clone */
	"	svc 0\n"
	"	cbnz x0, .Lgive_result\n"
	"	mov x0, x10\n"
	"	blr x9\n"
	"	bl _exit\n"
	".size clone, . - clone\n");

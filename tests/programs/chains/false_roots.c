/*
 * Runs its phases under x86_64 code that looks like the root of a stack and is none, and then on
 * stacks that really start in such ways.
 */
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "phases.h"
#include "routines.h"

#define STACK_SIZE 16384

ROUTINE(denies, ".cfi_startproc; .cfi_undefined %rip; push %rbp; xor %ebp, %ebp; call *%rsi;"
		"pop %rbp; ret; .cfi_endproc");

/* Its table leaves a push out, and so leads to a zero. */
ROUTINE(pushes_zero, ".cfi_startproc; push $0; push $0; .cfi_def_cfa_offset 16; push $0;"
		     "call *%rsi; add $24, %rsp; ret; .cfi_endproc");

/* Its table is right, but it has put its return address aside. */
ROUTINE(wipes, ".cfi_startproc; push %rbx; .cfi_def_cfa_offset 16; mov 8(%rsp), %rbx;"
	       "movq $0, 8(%rsp);"
	       "call *%rsi; mov %rbx, 8(%rsp); pop %rbx; .cfi_def_cfa_offset 8; ret; .cfi_endproc");

ROUTINE(fakes_call, "push $0; lea 1f(%rip), %rax; push %rax; jmp *%rsi; 1: pop %rax; ret");

/* Its table leads to a pointer to text, which some linkers put in the segment of the code. */
ROUTINE(points_to_data, ".cfi_startproc; lea 1f(%rip), %rax; push %rax; push %rax;"
			".cfi_def_cfa_offset 16; push %rax; call *%rsi; add $24, %rsp; ret;"
			".cfi_endproc; .section .rodata; .zero 16; 1: .byte 0xf4; .text");

/* These have the names of the C library's roots. They end a chain of frame pointers. */
#define ENDS_CHAIN "push %rbp; push $0; push $0; mov %rsp, %rbp;"
#define RETURNS "add $16, %rsp; pop %rbp; ret"
ROUTINE(clone3, ENDS_CHAIN "call *%rsi;" RETURNS);
ROUTINE(start_thread, ENDS_CHAIN "call *%rsi;" RETURNS);
ROUTINE(to_be_copied, ENDS_CHAIN "call *%rsi;" RETURNS);

FUNCTION unsigned framed(unsigned value)
{
	KEEP(__builtin_frame_address(0));
	KEEP(leaf(value));
	return value;
}

#define RUN(routine) PHASE(#routine, routine(0, framed))

FUNCTION void under_false_roots(void)
{
	void (*generated)(long, unsigned (*)(unsigned)) = mmap(
		NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(generated, to_be_copied, 32);
	RUN(denies);
	RUN(pushes_zero);
	RUN(wipes);
	RUN(fakes_call);
	RUN(points_to_data);
	RUN(clone3);
	RUN(start_thread);
	RUN(generated);
}

static ucontext_t outer;
static const char *coroutine_name;

/* As far as its code shows, it returns. */
FUNCTION void coroutine(void)
{
	PHASE(coroutine_name, KEEP(leaf(1)));
	KEEP(setcontext(&outer));
}

ROUTINE(start_on_zero, "lea -8(%rdi), %rsp; movq $0, (%rsp); jmp *%rsi");
ROUTINE(start_by_table, ".cfi_startproc; .cfi_undefined %rip; mov %rdi, %rsp; call *%rsi; ud2;"
			".cfi_endproc");

FUNCTION void start_by_library(long top, unsigned (*function)(unsigned))
{
	static ucontext_t inner;

	getcontext(&inner);
	inner.uc_stack = (stack_t){ .ss_sp = (char *)top - STACK_SIZE, .ss_size = STACK_SIZE };
	makecontext(&inner, (void (*)(void))function, 0);
	setcontext(&inner);
}

FUNCTION void run_coroutine(const char *name, void (*start)(long, unsigned (*)(unsigned)),
			    char *stack)
{
	volatile int started = 0;

	coroutine_name = name;
	getcontext(&outer);
	if (!started++)
		start((long)(stack + STACK_SIZE),
		      (unsigned (*)(unsigned))(void (*)(void))coroutine);
}

int main(int argc, char **argv)
{
	static _Alignas(16) char stacks[2][STACK_SIZE];
	_Alignas(16) char in_frame[STACK_SIZE];

	plan_phases(argc, argv);
	KEEP(memset(in_frame, 0, sizeof(in_frame)));
	under_false_roots();
	/* The first of these leaves its frames above the stack of the second. */
	run_coroutine("by_table", start_by_table, stacks[1]);
	run_coroutine("on_zero", start_on_zero, stacks[0]);
	run_coroutine("by_library", start_by_library, in_frame);
	return 0;
}

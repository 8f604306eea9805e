/* Coroutines with a hand-written x86_64 switch, which no name gives away. Prints "abABAB". */
#include <stdio.h>

void jump(void **from, void *to);

__asm__(".text\n"
	".type jump, @function\n"
	"jump:	push %rbp; push %rbx\n"
	"	mov %rsp, (%rdi)\n"
	"	mov %rsi, %rsp\n"
	"	pop %rbx; pop %rbp\n"
	"	ret\n"
	".size jump, . - jump\n");

static _Alignas(16) void *stacks[2][8192];
static void *scheduler, *saved[2];
static int current;
void (*volatile pointer)(void **, void *) = jump;

__attribute__((noipa)) void yield(void)
{
	jump(&saved[current], scheduler);
}

__attribute__((noipa)) void yield_by_pointer(void)
{
	pointer(&saved[current], scheduler);
}

static void coroutine(void)
{
	putchar('a' + current);
	for (;; putchar('A' + current))
		(current ? yield : yield_by_pointer)();
}

int main(void)
{
	for (int i = 0; i < 2; i++) {
		stacks[i][8190] = (void *)coroutine;
		saved[i] = &stacks[i][8188];
	}
	for (int turn = 0; turn < 6; turn++) {
		current = turn & 1;
		jump(&scheduler, saved[current]);
	}
	return 0;
}

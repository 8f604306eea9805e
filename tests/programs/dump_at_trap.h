/*
 * Given to a MIPS program with -include. At a breakpoint it prints the program counter and the
 * registers in hex, and then the stack in hex, and ends the program.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

extern char **environ;

static void dump_at_trap(int number, siginfo_t *info, void *context)
{
	const mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;

	printf("%x", (unsigned)machine->pc);
	for (int i = 1; i < 32; i++)
		printf(" %x", (unsigned)machine->gregs[i]);
	printf("\n");
	for (unsigned char *at = (void *)(long)machine->gregs[29]; at < (unsigned char *)environ;
	     at++)
		printf("%02x", *at);
	exit(0);
}

__attribute__((constructor)) static void catch_traps(void)
{
	sigaction(SIGTRAP,
		  &(struct sigaction){ .sa_sigaction = dump_at_trap, .sa_flags = SA_SIGINFO },
		  NULL);
}

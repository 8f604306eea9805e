/* Routines in x86_64 assembly, which take a number of rounds to spin and a function to call. */
#ifndef ROUTINES_H
#define ROUTINES_H

#define ROUTINE(name, code)                                                                        \
	void name(long rounds, unsigned (*function)(unsigned));                                    \
	__asm__(".text; .type " #name ", @function\n" #name ":\n" code "\n"                        \
		".size " #name ", . - " #name)

#define SPIN "1: dec %rdi; jnz 1b;"

#endif

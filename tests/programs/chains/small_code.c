/*
 * Runs once through the shapes of function that compilers give Thumb-1 and MIPS16 code, and through
 * some of the C library and of libgcc.
 */
#include <alloca.h>
#include <stdarg.h>
#include <stdio.h>

#include "phases.h"

static volatile int sink = 3, last_round = 1;

/* Thumb-1 pops its return address to a low register, to get at the arguments above it. */
FUNCTION int with_varargs(int count, ...)
{
	va_list list;
	int sum = 0;

	va_start(list, count);
	while (count--)
		sum += (int)leaf(va_arg(list, unsigned));
	va_end(list);
	return sum;
}

/* The high registers are saved through low ones. */
FUNCTION int with_many_registers(void)
{
	int a = sink, b = sink, c = sink, d = sink, e = sink, f = sink, g = sink, h = sink;

	for (int i = 0; i < 2; i++) {
		a += (int)leaf((unsigned)(b ^ h)), b += c, c ^= d, d -= e;
		e += f * a, f ^= g, g += h, h -= a;
	}
	return a + b + c + d + e + f + g + h;
}

/* No instruction has room for the size of this frame. */
FUNCTION int with_huge_frame(void)
{
	char room[40000];

	KEEP(room);
	sink = (int)leaf(1);
	KEEP(room);
	return sink;
}

FUNCTION int with_alloca(int size)
{
	KEEP(alloca((size_t)size));
	return with_huge_frame() + 1;
}

#define CASE(number)                                                                               \
	case number:                                                                               \
		sink += (int)leaf(number) >> (number);                                             \
		break
#define FOUR_CASES(first)                                                                          \
	CASE(first);                                                                               \
	CASE((first) + 1);                                                                         \
	CASE((first) + 2);                                                                         \
	CASE((first) + 3)

/* Its return is in one of the cases, whose table lies among the code. */
FUNCTION int with_switch(void)
{
	for (int step = 0;; step++) {
		switch (step) {
			FOUR_CASES(0);
			FOUR_CASES(4);
			FOUR_CASES(8);
		case 12:
			return sink;
		}
	}
}

/* As in an interpreter, no jump with a known target leads into these blocks or out of them. */
FUNCTION int with_computed_jumps(void)
{
	static void *const volatile program[] = { &&add, &&call, &&add, &&stop };
	int value = sink, next = 0;

	goto *program[next++];
add:
	value += sink * sink;
	goto *program[next++];
call:
	value ^= (int)leaf((unsigned)value);
	goto *program[next++];
stop:
	return value;
}

#define TEN(step) (step, step, step, step, step, step, step, step, step, step)

/* It is longer than a Thumb-1 branch reaches, so a call stands in for that. */
FUNCTION int with_far_jumps(int rounds)
{
	do {
		leaf(2);
		if (sink == 12345)
			TEN(TEN((sink = sink * 77 + (sink >> 3), sink ^= sink << 5, sink -= 9)));
	} while (--rounds);
	return sink;
}

static unsigned (*volatile pointer)(unsigned) = leaf;

FUNCTION unsigned with_tail_call(unsigned value)
{
	sink = (int)leaf(value);
	return pointer(value);
}

FUNCTION int with_arithmetic(void)
{
	long long wide = (long long)sink << 33;

#ifndef __mips_soft_float /* Debian's libgcc for MIPS needs a floating-point unit */
	sink = (int)((sink + 0.25) * 3.5 / (sink - 1.5F));
#endif
	return 1000 / (sink | 1) + (int)(wide % (sink | 5));
}

FUNCTION int with_library(void)
{
	char text[40];

	return snprintf(text, sizeof(text), "%d %s", sink, "text") + (int)strtol(text, NULL, 0);
}

/* Like a daemon's loop, it never returns, and neither do its callers. */
FUNCTION __attribute__((noreturn)) void run_for_ever(void)
{
	for (int round = 0;; round++) {
		if (round == last_round)
			exit(0);
		sink = with_varargs(2, 1, 2) + with_many_registers() + with_alloca(sink & 64) +
		       with_switch() + with_computed_jumps() + with_far_jumps(2) +
		       (int)with_tail_call(1) + with_arithmetic() + with_library();
	}
}

int main(int argc, char **argv)
{
	plan_phases(argc, argv);
	run_for_ever();
}

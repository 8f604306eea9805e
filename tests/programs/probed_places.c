/*
 * Functions that leave, and are copied, in every way. For each call of a probed function that
 * returns, the program prints the function's name and its result.
 */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PROBED __attribute__((noipa))
#define SHOW(function, ...) printf(#function " %d\n", function(__VA_ARGS__))

volatile int sink;
static jmp_buf escape;

PROBED int helper(int n)
{
	return 3 * n + sink;
}

PROBED int early_or_late(int n)
{
	if (n < 2)
		return -n;
	return helper(n) + 1;
}

/* helper() is called from elsewhere too, so its returns are not all this function's. */
PROBED int tail(int n)
{
	return n & 1 ? helper(n) : n;
}

PROBED int tail_to_library(const char *text)
{
	return strcmp(text, text + sink);
}

int (*volatile pointer)(int) = helper;

PROBED int tail_by_pointer(int n)
{
	return n & 1 ? pointer(n) : 7;
}

PROBED int by_table(int n)
{
	switch (n) {
	case 0:
		return sink + 11;
	case 1:
		return sink * 5;
	case 2:
		return sink - 9;
	case 3:
		return sink ^ 77;
	case 4:
		return sink << 3;
	case 5:
		return sink | 0x12345678;
	default:
		return -1;
	}
}

__attribute__((cold, noipa)) void rare(void)
{
	sink = 0;
}

PROBED int with_cold_part(int n)
{
	if (n == 3) {
		rare();
		return helper(n) + 100;
	}
	return n + 1;
}

PROBED int jumps_away(int n)
{
	if (n % 3 == 2)
		longjmp(escape, 1);
	return n;
}

/* Deeper than the 64 calls that the kernel's return probes follow. */
PROBED int recursive(int n)
{
	int result = n ? recursive(n - 1) + 1 : 0;

	printf("recursive %d\n", result);
	sink = 0;
	return result;
}

PROBED void loops_from_its_start(volatile int *left)
{
	while (--*left > 0)
		;
}

PROBED void *own_caller(void)
{
	return __builtin_return_address(0);
}

PROBED void *tail_to_own_caller(void)
{
	return own_caller();
}

/* gcc -O3 sends the calls with a constant to a copy, which lacks that argument. */
__attribute__((noinline)) void step(int times, int value)
{
	for (int i = 0; i < times; i++)
		sink += value * i;
	if (times > 7)
		sink /= times;
}

struct pair {
	int unused[8];
	int value;
};

__attribute__((noinline)) static int only_copied(const struct pair *pair, int unused)
{
	(void)unused;
	return pair->value + sink;
}

/* Its test is inlined into callers, and the rest becomes split.part.0. */
int split(int n)
{
	if (__builtin_expect(n < 1000, 1))
		return 0;
	for (int i = 0; i < n; i++) {
		fprintf(stderr, "%d %d\n", i, helper(i));
		fprintf(stderr, "%d %d\n", n, helper(n));
		fprintf(stderr, "%d %d\n", sink, helper(n + i));
		fprintf(stderr, "%d %d\n", sink, helper(n - i));
	}
	return sink;
}

PROBED void call_copies(int one)
{
	for (int i = 0; i < 90; i++)
		step(3, i);
	for (int i = 0; i < 10; i++) {
		struct pair pair = { .value = i * one };

		step(one + i, i);
		sink = only_copied(&pair, i) + split(one + i);
	}
}

int main(int count, char **words)
{
	for (volatile int n = 0; n < 7; n++) {
		SHOW(early_or_late, n);
		SHOW(tail, n);
		SHOW(tail_to_library, words[0]);
		SHOW(tail_by_pointer, n);
		SHOW(by_table, n);
		SHOW(with_cold_part, n);
		if (!setjmp(escape))
			SHOW(jumps_away, n);
	}
	recursive(70);
	loops_from_its_start(&(int){ 5 });
	call_copies(count);
	return (char *)own_caller() - (char *)main > 4096;
}

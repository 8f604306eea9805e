/* Needs no C library, so that it builds for any machine. Its data has fields of every width. */
#define KEEP __attribute__((noinline, used))

struct settings {
	unsigned urgent : 1;
	int level : 5;
	unsigned wide : 19;
	short delta;
	unsigned long long total;
} settings = { 1, -3, 0x12345, -7, 0x1122334455667788 };

static int hidden_between(volatile int *number);

KEEP int exported(int number)
{
	return hidden_between(&number) + 1;
}

static KEEP int hidden_between(volatile int *number)
{
	return *number * settings.level;
}

KEEP int last_exported(int first, int second, int third, int fourth, signed char fifth)
{
	return exported(first + second + third + fourth) + fifth;
}

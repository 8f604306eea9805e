/* A library of 64 functions, each on a page of its own. Build it with -DNAME=first or second. */
#define JOIN(name, number) name##_##number
#define NAMED(name, number) JOIN(name, number)
#define FUNCTION(number)                                                                           \
	__attribute__((aligned(4096))) static void NAMED(NAME, number)(void)                       \
	{                                                                                          \
		for (volatile int i = 0; i < 300000 + (number); i++)                               \
			continue;                                                                  \
	}
#define ENTRY(number) NAMED(NAME, number),
#define EIGHT(each, n)                                                                             \
	each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7)
#define ALL(each)                                                                                  \
	EIGHT(each, 1)                                                                             \
	EIGHT(each, 2)                                                                             \
	EIGHT(each, 3) EIGHT(each, 4) EIGHT(each, 5) EIGHT(each, 6) EIGHT(each, 7) EIGHT(each, 8)

ALL(FUNCTION)

void (*const functions[])(void) = { ALL(ENTRY) };

/*
 * Functions with the same code, for a linker or compiler to fold. It is C and C++. ONLY=1 and
 * ONLY=2 each give one unit of the same program. Every line of a twin says whose it is.
 */
#define APART __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

#ifndef LINKAGE
#define LINKAGE
#endif

extern __attribute__((visibility("hidden"))) volatile long sink;
void start_second(long n);

#if ONLY != 2
volatile long sink;
volatile long limit = 200000000;

INLINE void inside_first(long first_count)
{					       /* first */
	for (long i = 0; i < first_count; i++) /* first */
		sink += i;		       /* first */
} /* first */

LINKAGE APART void first(long first_n)
{			       /* first */
	inside_first(first_n); /* first */
} /* first */

int main(int count, char **arguments)
{
	(void)arguments;
	if (count > 5)
		start_second(limit);
	first(limit);
	return 0;
}
#endif

#if ONLY != 1
INLINE void inside_second(long second_count)
{						/* second */
	for (long i = 0; i < second_count; i++) /* second */
		sink += i;			/* second */
} /* second */

/* Of two names for one address, perf shows the longer. */
LINKAGE APART void second_longer(long second_n)
{				 /* second */
	inside_second(second_n); /* second */
} /* second */

void start_second(long n)
{
	second_longer(n + sink);
	sink++;
}
#endif

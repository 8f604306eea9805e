/* Calls arrive() on the main thread, in another thread, and with glibc in a coroutine. */
#include <pthread.h>
#include <ucontext.h>

#include "phases.h"

FUNCTION void arrive(void)
{
	KEEP(leaf(0));
}

FUNCTION void *in_thread(void *argument)
{
	arrive();
	return argument;
}

FUNCTION void in_coroutine(void)
{
	arrive();
	KEEP(0);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	plan_phases(argc, argv);
	arrive();
	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
#ifdef __GLIBC__
	static ucontext_t outer, inner;
	char stack[8192];

	getcontext(&inner);
	inner.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	inner.uc_link = &outer;
	makecontext(&inner, in_coroutine, 0);
	swapcontext(&outer, &inner);
#endif
	return 0;
}

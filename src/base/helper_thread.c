#include "base/helper_thread.h"

#include <sched.h>
#include <signal.h>

size_t spare_processors(void)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return 1; /* there are more than the set can hold */
	return (size_t)CPU_COUNT(&allowed) - 1;
}

bool helper_thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument)
{
	sigset_t all, usual;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &usual);

	bool runs = pthread_create(thread, NULL, run, argument) == 0;

	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	return runs;
}

/* The simpler ways to handle and send a signal, for device builds. */
#include <signal.h>
#include <unistd.h>

sighandler_t signal(int number, sighandler_t handler)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART }, old;

	return sigaction(number, &action, &old) < 0 ? SIG_ERR : old.sa_handler;
}

/* The signal goes to the process, since musl does not know the threads of threads.c. */
int raise(int number)
{
	return kill(getpid(), number);
}

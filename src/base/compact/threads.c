/*
 * Threads for device builds, in a seventh of the 3.5 KB that musl's take. Only the main thread may
 * start and join them. They cannot be detached or cancelled, and give no result.
 *
 * To the C library they are all one thread, so `_Thread_local` does not work. Its only state that
 * must differ between them is errno, which is found by the stack that the caller runs on.
 */
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/common.h"

#define STACK_SIZE ((size_t)128 * 1024)
#define GUARD_SIZE ((size_t)64 * 1024) /* the largest page */
#define AS_THREAD                                                                                  \
	(CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM |        \
	 CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID)

/* It lies just above its stack. Both are kept after a join, for the next thread. */
struct light_thread {
	struct light_thread *next;
	atomic_int id; /* the kernel sets it, and at the thread's end clears it and wakes waiters */
	int error_number;
	bool is_taken;
	void *(*run)(void *argument);
	void *argument;
};

/* The others follow it. Its id stays 0, by which it names itself to the kernel. */
static struct light_thread main_thread;

/* musl's way into the system call, and its own name for errno's place. */
int __clone(int (*run)(void *), void *stack, int flags, void *argument, ...);
int *___errno_location(void) __attribute__((alias("__errno_location"), const, nothrow));

static struct light_thread *calling_thread(void)
{
	char on_stack;

	for (struct light_thread *thread = main_thread.next; thread; thread = thread->next) {
		if ((uintptr_t)thread - (uintptr_t)&on_stack <= STACK_SIZE)
			return thread;
	}
	return &main_thread;
}

int *__errno_location(void)
{
	return &calling_thread()->error_number;
}

pthread_t pthread_self(void)
{
	return (pthread_t)calling_thread();
}

static struct light_thread *find_free_thread(void)
{
	struct light_thread *thread = &main_thread;

	for (; thread->next; thread = thread->next) {
		if (!thread->next->is_taken)
			return thread->next;
	}

	char *guard =
		mmap(NULL, GUARD_SIZE + STACK_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (guard == MAP_FAILED || mprotect(guard + GUARD_SIZE, STACK_SIZE, PROT_READ | PROT_WRITE))
		return NULL;
	return thread->next = (struct light_thread *)(void *)(guard + GUARD_SIZE + STACK_SIZE) - 1;
}

static int run_thread(void *context)
{
	const struct light_thread *thread = context;

	thread->run(thread->argument);
	return 0;
}

/* Every stack has musl's default size, so attributes hold nothing. */
int pthread_attr_init(pthread_attr_t *attributes)
{
	(void)attributes;
	return 0;
}

int pthread_attr_setstacksize(pthread_attr_t *attributes, size_t size)
{
	(void)attributes;
	return size <= STACK_SIZE ? 0 : EINVAL;
}

int pthread_create(pthread_t *restrict out, const pthread_attr_t *restrict attributes,
		   void *(*run)(void *), void *restrict argument)
{
	struct light_thread *thread = find_free_thread();

	(void)attributes;
	if (!thread)
		return EAGAIN;
	thread->run = run;
	thread->argument = argument;
	*out = (pthread_t)thread;
	thread->is_taken =
		__clone(run_thread, thread, AS_THREAD, thread, &thread->id, NULL, &thread->id) > 0;
	return thread->is_taken ? 0 : EAGAIN;
}

/* `deadline` may be NULL. */
int pthread_timedjoin_np(pthread_t handle, void **result, const struct timespec *deadline)
{
	struct light_thread *thread = (struct light_thread *)handle;

	(void)result;
	for (int id; (id = thread->id);) {
		struct timespec now;
		long left[2]; /* seconds and nanoseconds, as SYS_futex takes them on any core */

		if (deadline) {
			clock_gettime(CLOCK_REALTIME, &now);

			bool borrows = deadline->tv_nsec < now.tv_nsec;

			left[0] = (long)(deadline->tv_sec - now.tv_sec) - borrows;
			left[1] = deadline->tv_nsec - now.tv_nsec + (borrows ? (long)SECOND : 0);
			if (left[0] < 0)
				return ETIMEDOUT;
		}
		syscall(SYS_futex, &thread->id, FUTEX_WAIT, id, deadline ? left : NULL);
	}
	thread->is_taken = false;
	return 0;
}

int pthread_join(pthread_t handle, void **result)
{
	return pthread_timedjoin_np(handle, result, NULL);
}

/* A thread that has ended has no id, and the kernel would take 0 for the caller. */
static int change_thread(long call, pthread_t handle, long how, const void *setting)
{
	const struct light_thread *thread = (const struct light_thread *)handle;
	int id = thread->id;

	if (!id && thread != calling_thread())
		return ESRCH;
	return syscall(call, id, how, setting) < 0 ? errno : 0;
}

int pthread_setschedparam(pthread_t handle, int policy, const struct sched_param *parameter)
{
	return change_thread(SYS_sched_setscheduler, handle, policy, parameter);
}

int pthread_setaffinity_np(pthread_t handle, size_t size, const cpu_set_t *cpus)
{
	return change_thread(SYS_sched_setaffinity, handle, (long)size, cpus);
}

/* musl has these two in one file with the last, so they must be replaced along with it. */
int sched_setaffinity(pid_t id, size_t size, const cpu_set_t *cpus)
{
	return (int)syscall(SYS_sched_setaffinity, id, size, cpus);
}

int sched_getaffinity(pid_t id, size_t size, cpu_set_t *cpus)
{
	return syscall(SYS_sched_getaffinity, id, size, memset(cpus, 0, size)) < 0 ? -1 : 0;
}

/* Only for flags that need no more arguments. */
int clone(int (*run)(void *), void *stack, int flags, void *argument, ...)
{
	int child = __clone(run, stack, flags, argument);

	if (child >= 0)
		return child;
	errno = -child;
	return -1;
}

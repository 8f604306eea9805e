/* Semaphores for device builds, without time limits, cancellation or sharing between processes. */
#include <linux/futex.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_uint *count_of(sem_t *semaphore)
{
	return (void *)semaphore;
}

int sem_init(sem_t *semaphore, int shared, unsigned count)
{
	(void)shared;
	atomic_init(count_of(semaphore), count);
	return 0;
}

/* Only one thread may wait, so nobody sleeps while the count is above zero. */
int sem_post(sem_t *semaphore)
{
	if (atomic_fetch_add(count_of(semaphore), 1) == 0)
		syscall(SYS_futex, semaphore, FUTEX_WAKE_PRIVATE, 1);
	return 0;
}

int sem_wait(sem_t *semaphore)
{
	while (!*count_of(semaphore))
		syscall(SYS_futex, semaphore, FUTEX_WAIT_PRIVATE, 0, NULL);
	atomic_fetch_sub(count_of(semaphore), 1);
	return 0;
}

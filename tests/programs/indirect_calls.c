/* Makes three calls by syscall(): one that sets a mask, one that asks, and a wait of 50 ms. */
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int main(void)
{
	int word = 0;

	syscall(SYS_umask, 0123);
	syscall(SYS_getppid);
	syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){ 0, 50000000 });
	return 0;
}

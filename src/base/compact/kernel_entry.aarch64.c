/* Ways into the kernel, in a quarter of the code that musl's take. */
#include <sys/syscall.h>

/* The arguments arrive in x1 to x6. A result from -4095 to -1 is an error's number. */
__asm__(".text\n"
	".globl syscall\n"
	".type syscall, %function\n"
	"syscall:\n"
	"	mov x8, x0\n"
	"	mov x0, x1\n"
	"	mov x1, x2\n"
	"	mov x2, x3\n"
	"	mov x3, x4\n"
	"	mov x4, x5\n"
	"	mov x5, x6\n"
	".Lenter_kernel:\n"
	"	svc 0\n"
	"	cmn x0, 4095\n"
	"	b.cs 1f\n"
	"	ret\n"
	"1:	stp x0, x30, [sp, -16]!\n"
	"	bl __errno_location\n"
	"	ldp x1, x30, [sp], 16\n"
	"	neg w1, w1\n"
	"	str w1, [x0]\n"
	"	mov x0, -1\n"
	"	ret\n"
	".size syscall, . - syscall\n");

#define ENTER_KERNEL(name, number)                                                                 \
	__asm__(".section .text." #name "\n"                                                       \
		".p2align 2\n"                                                                     \
		".globl " #name "\n"                                                               \
		".type " #name ", %function\n" #name ":\n"                                         \
		"	mov x8, " #number "\n"                                                     \
		"	b .Lenter_kernel\n"                                                              \
		".size " #name ", . - " #name "\n")

/* Defines a function whose arguments and result are just those of a system call. */
#define AS_IT_IS(name, call) ENTER_KERNEL(name, call)

AS_IT_IS(execve, SYS_execve);
AS_IT_IS(fdatasync, SYS_fdatasync);
AS_IT_IS(flock, SYS_flock);
AS_IT_IS(fstat, SYS_fstat);
AS_IT_IS(fstatat, SYS_newfstatat);
AS_IT_IS(fstatfs, SYS_fstatfs);
AS_IT_IS(ftruncate, SYS_ftruncate);
AS_IT_IS(kill, SYS_kill);
AS_IT_IS(lseek, SYS_lseek);
AS_IT_IS(madvise, SYS_madvise);
AS_IT_IS(mount, SYS_mount);
AS_IT_IS(openat, SYS_openat);
AS_IT_IS(prctl, SYS_prctl);
AS_IT_IS(pread, SYS_pread64);
AS_IT_IS(prlimit, SYS_prlimit64);
AS_IT_IS(read, SYS_read);
AS_IT_IS(readlinkat, SYS_readlinkat);
AS_IT_IS(renameat, SYS_renameat);
AS_IT_IS(setpriority, SYS_setpriority);
AS_IT_IS(syncfs, SYS_syncfs);
AS_IT_IS(timer_settime, SYS_timer_settime);
AS_IT_IS(timerfd_create, SYS_timerfd_create);
AS_IT_IS(timerfd_settime, SYS_timerfd_settime);
AS_IT_IS(umount2, SYS_umount2);
AS_IT_IS(uname, SYS_uname);
AS_IT_IS(unlinkat, SYS_unlinkat);
AS_IT_IS(write, SYS_write);

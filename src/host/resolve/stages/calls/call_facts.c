#include "host/resolve/stages/calls/call_facts.h"

#include <errno.h>

#include "base/text.h"

#define FIRST_LATE_NUMBER 451
#define FIRST_ARM_PRIVATE_NUMBER 0xf0001
#define FIRST_RESTART_ERROR 512

/*
 * A letter for each argument: d a descriptor, p a path, a the folder that the path starts at, f the
 * flags of a new descriptor, n anything else. A w ends a call with 64-bit arguments, which 32-bit
 * processes spread over more registers.
 */
static const struct {
	const char *arguments;
	enum call_effect effect;
	const char *names;
} shapes[] = {
	{ "pfn", EFFECT_OPEN, "open" },
	{ "pn", EFFECT_OPEN, "creat" },
	{ "apfn", EFFECT_OPEN, "openat" },
	{ "apnn", EFFECT_OPEN, "openat2" },
	{ "d", EFFECT_CLOSE, "close" },
	{ "nnn", EFFECT_CLOSE_RANGE, "close_range" },
	{ "d", EFFECT_DUPLICATE, "dup" },
	{ "dn", EFFECT_DUPLICATE, "dup2" },
	{ "dnf", EFFECT_DUPLICATE, "dup3" },
	{ "dnn", EFFECT_CONTROL, "fcntl fcntl64" },
	{ "p", EFFECT_CHANGE_FOLDER, "chdir" },
	{ "d", EFFECT_CHANGE_FOLDER, "fchdir" },
	{ "", EFFECT_FORK, "fork vfork" },
	{ "nn", EFFECT_FORK, "clone3" },
	{ "nnnnn", EFFECT_FORK, "clone" },
	{ "", EFFECT_NONE,
	  "getpid getppid gettid getuid geteuid getgid getegid getuid32 geteuid32 getgid32 "
	  "getegid32 getpgrp setsid sched_yield pause sync munlockall vhangup inotify_init "
	  "restart_syscall rt_sigreturn sigreturn" },
	{ "n", EFFECT_NONE,
	  "brk exit exit_group alarm umask uname sysinfo times time pipe setuid setgid setuid32 "
	  "setgid32 getpgid getsid personality set_tid_address set_thread_area get_thread_area "
	  "set_tls epoll_create epoll_create1 eventfd inotify_init1 unshare mlockall shmdt "
	  "sched_getscheduler sched_get_priority_max sched_get_priority_min timer_delete "
	  "timer_getoverrun adjtimex userfaultfd io_destroy nice" },
	{ "nn", EFFECT_NONE,
	  "munmap nanosleep kill tkill pipe2 gettimeofday settimeofday getrlimit ugetrlimit "
	  "setrlimit getrusage getcwd clock_gettime clock_gettime64 clock_settime clock_getres "
	  "arch_prctl set_robust_list sigaltstack rt_sigpending rt_sigsuspend setpgid "
	  "getpriority getgroups setgroups setreuid setregid capget capset mlock munlock "
	  "eventfd2 timerfd_create memfd_create pidfd_open getitimer timer_gettime "
	  "sched_getparam sched_setparam sethostname io_uring_setup io_setup socketcall" },
	{ "nnn", EFFECT_NONE,
	  "mprotect madvise msync mincore poll socket tgkill getrandom getcpu sched_getaffinity "
	  "sched_setaffinity sched_setscheduler setpriority setitimer setresuid setresgid "
	  "getresuid getresgid timer_create membarrier seccomp bpf syslog shmget shmat shmctl "
	  "semop semget waitpid cacheflush init_module mseal io_submit" },
	{ "nnnn", EFFECT_NONE,
	  "rt_sigaction rt_sigprocmask rt_sigtimedwait rt_sigtimedwait_time64 wait4 prlimit64 "
	  "clock_nanosleep clock_nanosleep_time64 socketpair rseq ptrace timer_settime "
	  "signalfd4 reboot semtimedop semctl msgsnd pkey_mprotect" },
	{ "nnnnn", EFFECT_NONE,
	  "mremap prctl select _newselect ppoll ppoll_time64 waitid perf_event_open mount "
	  "msgrcv futex_waitv io_getevents" },
	{ "d", EFFECT_NONE, "fsync fdatasync syncfs" },
	{ "dn", EFFECT_NONE,
	  "fstat fstat64 fstatfs fchmod flock listen shutdown ftruncate setns timerfd_gettime "
	  "fremovexattr inotify_rm_watch" },
	{ "dnn", EFFECT_NONE,
	  "read write readv writev lseek ioctl getdents getdents64 connect bind accept "
	  "getsockname getpeername sendmsg recvmsg fchown fchown32 fstatfs64 flistxattr "
	  "finit_module inotify_add_watch signalfd" },
	{ "dnnn", EFFECT_NONE,
	  "accept4 send recv sendmmsg sendfile sendfile64 epoll_ctl epoll_wait fgetxattr "
	  "timerfd_settime timerfd_settime64 tee vmsplice pidfd_send_signal io_uring_register" },
	{ "dnnnn", EFFECT_NONE,
	  "_llseek setsockopt getsockopt recvmmsg recvmmsg_time64 preadv pwritev fsetxattr" },
	{ "dnnnnn", EFFECT_NONE,
	  "sendto recvfrom splice copy_file_range epoll_pwait epoll_pwait2 preadv2 pwritev2 "
	  "io_uring_enter ftruncate64 fadvise64_64 arm_fadvise64_64" },
	{ "dnnw", EFFECT_NONE, "pread64 pwrite64 fadvise64 fallocate sync_file_range" },
	{ "dnw", EFFECT_NONE, "readahead" },
	{ "nnnndn", EFFECT_NONE, "mmap mmap2" },
	{ "p", EFFECT_NONE, "unlink rmdir chroot swapoff" },
	{ "pn", EFFECT_NONE,
	  "stat lstat stat64 lstat64 statfs access mkdir chmod truncate rename link utime "
	  "utimes umount2 removexattr" },
	{ "pnn", EFFECT_NONE,
	  "execve readlink chown lchown chown32 lchown32 mknod statfs64 listxattr llistxattr" },
	{ "pnnn", EFFECT_NONE, "getxattr lgetxattr" },
	{ "apn", EFFECT_NONE, "unlinkat mkdirat faccessat fchmodat" },
	{ "apnn", EFFECT_NONE,
	  "newfstatat fstatat64 faccessat2 readlinkat utimensat utimensat_time64 mknodat "
	  "renameat fchmodat2" },
	{ "apnnn", EFFECT_NONE, "statx fchownat execveat renameat2 linkat" },
};

static bool has_word(const char *words, const char *word)
{
	size_t length = strlen(word);

	for (const char *at = words; length && (at = strstr(at, word)); at++) {
		if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	}
	return false;
}

static uint8_t position_of(const char *arguments, char letter)
{
	const char *at = strchr(arguments, letter);

	return at ? (uint8_t)(at - arguments + 1) : 0;
}

struct call_facts call_facts_of(const char *name, unsigned word_size)
{
	for (size_t i = 0; i < COUNT_OF(shapes); i++) {
		const char *arguments = shapes[i].arguments;
		bool spread = word_size == 4 && strchr(arguments, 'w');

		if (has_word(shapes[i].names, name))
			return (struct call_facts){
				.argument_count = spread ? 6 : (uint8_t)strlen(arguments),
				.descriptor = position_of(arguments, 'd'),
				.folder = position_of(arguments, 'a'),
				.flags = position_of(arguments, 'f'),
				.takes_path = position_of(arguments, 'p'),
				.effect = shapes[i].effect,
			};
	}
	return (struct call_facts){ .argument_count = 6 };
}

static const char *name_at(const char *const *names, size_t count, uint64_t index)
{
	return index < count ? names[index] : NULL;
}

const char *call_late_name(uint64_t number)
{
	/* New calls have one number on all architectures. */
	static const char *const late[] = {
		"cachestat",	     "fchmodat2",	  "map_shadow_stack", "futex_wake",
		"futex_wait",	     "futex_requeue",	  "statmount",	      "listmount",
		"lsm_get_self_attr", "lsm_set_self_attr", "lsm_list_modules", "mseal",
		"setxattrat",	     "getxattrat",	  "listxattrat",      "removexattrat",
		"open_tree_attr",    "file_getattr",	  "file_setattr",
	};
	static const char *const arm_private[] = { "breakpoint", "cacheflush", "usr26",
						   "usr32",	 "set_tls",    "get_tls" };

	if (number >= FIRST_ARM_PRIVATE_NUMBER)
		return name_at(arm_private, COUNT_OF(arm_private),
			       number - FIRST_ARM_PRIVATE_NUMBER);
	return name_at(late, COUNT_OF(late), number - FIRST_LATE_NUMBER);
}

#define NAMED(error) [error] = #error

const char *call_error_name(int64_t result)
{
	/* All five architectures give errors the same numbers. */
	static const char *const errors[] = {
		NAMED(EPERM),
		NAMED(ENOENT),
		NAMED(ESRCH),
		NAMED(EINTR),
		NAMED(EIO),
		NAMED(ENXIO),
		NAMED(E2BIG),
		NAMED(ENOEXEC),
		NAMED(EBADF),
		NAMED(ECHILD),
		NAMED(EAGAIN),
		NAMED(ENOMEM),
		NAMED(EACCES),
		NAMED(EFAULT),
		NAMED(ENOTBLK),
		NAMED(EBUSY),
		NAMED(EEXIST),
		NAMED(EXDEV),
		NAMED(ENODEV),
		NAMED(ENOTDIR),
		NAMED(EISDIR),
		NAMED(EINVAL),
		NAMED(ENFILE),
		NAMED(EMFILE),
		NAMED(ENOTTY),
		NAMED(ETXTBSY),
		NAMED(EFBIG),
		NAMED(ENOSPC),
		NAMED(ESPIPE),
		NAMED(EROFS),
		NAMED(EMLINK),
		NAMED(EPIPE),
		NAMED(EDOM),
		NAMED(ERANGE),
		NAMED(EDEADLK),
		NAMED(ENAMETOOLONG),
		NAMED(ENOLCK),
		NAMED(ENOSYS),
		NAMED(ENOTEMPTY),
		NAMED(ELOOP),
		NAMED(ENOMSG),
		NAMED(EIDRM),
		NAMED(ECHRNG),
		NAMED(EL2NSYNC),
		NAMED(EL3HLT),
		NAMED(EL3RST),
		NAMED(ELNRNG),
		NAMED(EUNATCH),
		NAMED(ENOCSI),
		NAMED(EL2HLT),
		NAMED(EBADE),
		NAMED(EBADR),
		NAMED(EXFULL),
		NAMED(ENOANO),
		NAMED(EBADRQC),
		NAMED(EBADSLT),
		NAMED(EBFONT),
		NAMED(ENOSTR),
		NAMED(ENODATA),
		NAMED(ETIME),
		NAMED(ENOSR),
		NAMED(ENONET),
		NAMED(ENOPKG),
		NAMED(EREMOTE),
		NAMED(ENOLINK),
		NAMED(EADV),
		NAMED(ESRMNT),
		NAMED(ECOMM),
		NAMED(EPROTO),
		NAMED(EMULTIHOP),
		NAMED(EDOTDOT),
		NAMED(EBADMSG),
		NAMED(EOVERFLOW),
		NAMED(ENOTUNIQ),
		NAMED(EBADFD),
		NAMED(EREMCHG),
		NAMED(ELIBACC),
		NAMED(ELIBBAD),
		NAMED(ELIBSCN),
		NAMED(ELIBMAX),
		NAMED(ELIBEXEC),
		NAMED(EILSEQ),
		NAMED(ERESTART),
		NAMED(ESTRPIPE),
		NAMED(EUSERS),
		NAMED(ENOTSOCK),
		NAMED(EDESTADDRREQ),
		NAMED(EMSGSIZE),
		NAMED(EPROTOTYPE),
		NAMED(ENOPROTOOPT),
		NAMED(EPROTONOSUPPORT),
		NAMED(ESOCKTNOSUPPORT),
		NAMED(EOPNOTSUPP),
		NAMED(EPFNOSUPPORT),
		NAMED(EAFNOSUPPORT),
		NAMED(EADDRINUSE),
		NAMED(EADDRNOTAVAIL),
		NAMED(ENETDOWN),
		NAMED(ENETUNREACH),
		NAMED(ENETRESET),
		NAMED(ECONNABORTED),
		NAMED(ECONNRESET),
		NAMED(ENOBUFS),
		NAMED(EISCONN),
		NAMED(ENOTCONN),
		NAMED(ESHUTDOWN),
		NAMED(ETOOMANYREFS),
		NAMED(ETIMEDOUT),
		NAMED(ECONNREFUSED),
		NAMED(EHOSTDOWN),
		NAMED(EHOSTUNREACH),
		NAMED(EALREADY),
		NAMED(EINPROGRESS),
		NAMED(ESTALE),
		NAMED(EUCLEAN),
		NAMED(ENOTNAM),
		NAMED(ENAVAIL),
		NAMED(EISNAM),
		NAMED(EREMOTEIO),
		NAMED(EDQUOT),
		NAMED(ENOMEDIUM),
		NAMED(EMEDIUMTYPE),
		NAMED(ECANCELED),
		NAMED(ENOKEY),
		NAMED(EKEYEXPIRED),
		NAMED(EKEYREVOKED),
		NAMED(EKEYREJECTED),
		NAMED(EOWNERDEAD),
		NAMED(ENOTRECOVERABLE),
		NAMED(ERFKILL),
		NAMED(EHWPOISON),
	};
	/*
	 * The kernel's internal results. A tracepoint sees them where the program sees a restart or
	 * EINTR.
	 */
	static const char *const restarts[] = { "ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
						"ENOIOCTLCMD", "ERESTART_RESTARTBLOCK" };
	uint64_t number = -(uint64_t)result;

	if (number >= FIRST_RESTART_ERROR)
		return name_at(restarts, COUNT_OF(restarts), number - FIRST_RESTART_ERROR);
	return name_at(errors, COUNT_OF(errors), number);
}

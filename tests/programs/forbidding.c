/*
 * Usage: forbidding ERRNO CALL[,CALL] COMMAND...
 *
 * Runs a command under a seccomp filter that makes perf_event_open, ptrace or process_vm_readv
 * fail.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FORBID(call)                                                                               \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1),                                     \
		BPF_STMT(BPF_RET | BPF_K, strstr(words[2], #call)                                  \
						  ? SECCOMP_RET_ERRNO | atoi(words[1])             \
						  : SECCOMP_RET_ALLOW)

int main(int count, char **words)
{
	if (count < 4)
		return 99;

	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		FORBID(perf_event_open),
		FORBID(ptrace),
		FORBID(process_vm_readv),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(rules) / sizeof(*rules), rules };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		return 99;
	execvp(words[3], words + 3);
	return 99;
}

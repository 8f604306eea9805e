/*
 * Loads one BPF program after another, each of which takes the place of the last. The arguments are
 * the milliseconds that each runs, and then their names. For each it prints the name, and the first
 * and last time of its run on CLOCK_MONOTONIC. A second thread runs them. That prints its id first,
 * and the first program is loaded after a line of input.
 */
#include <linux/bpf.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define LENGTH 200

static int program;
static long long duration;
static sem_t loaded, finished;

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static int load(const char *name)
{
	struct bpf_insn code[LENGTH] = { { BPF_LDX | BPF_MEM | BPF_W, 0, 1, 0, 0 } };
	union bpf_attr attr;

	for (int i = 1; i < LENGTH; i++)
		code[i] = (struct bpf_insn){ BPF_ALU | BPF_DIV | BPF_K, 0, 0, 0, 3 };
	code[LENGTH - 1] = (struct bpf_insn){ BPF_JMP | BPF_EXIT, 0, 0, 0, 0 };
	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	attr.insns = (uintptr_t)code;
	attr.insn_cnt = LENGTH;
	attr.license = (uintptr_t) "";
	snprintf(attr.prog_name, sizeof(attr.prog_name), "%s", name);
	return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
}

static void run(void)
{
	static const char packet[64];
	union bpf_attr attr;

	for (long long end = now() + duration; now() < end;) {
		memset(&attr, 0, sizeof(attr));
		attr.test.prog_fd = (uint32_t)program;
		attr.test.data_in = (uintptr_t)packet;
		attr.test.data_size_in = sizeof(packet);
		attr.test.repeat = 1000;
		if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &attr, sizeof(attr)) < 0)
			exit(2);
	}
}

static void *run_each(void *unused)
{
	printf("%ld\n", syscall(SYS_gettid));
	fflush(stdout);
	while (sem_wait(&loaded) == 0) {
		run();
		sem_post(&finished);
	}
	return unused;
}

int main(int count, char **words)
{
	pthread_t runner;

	duration = atoi(words[1]) * 1000000LL;
	sem_init(&loaded, 0, 0);
	sem_init(&finished, 0, 0);
	pthread_create(&runner, NULL, run_each, NULL);
	getchar();
	for (int i = 2; i < count; i++) {
		long long first = now();

		if ((program = load(words[i])) < 0)
			return 1;
		sem_post(&loaded);
		sem_wait(&finished);
		printf("%s %lld %lld\n", words[i], first, now());
		close(program);
		usleep(60000); /* its memory is freed after a grace period */
	}
	return 0;
}

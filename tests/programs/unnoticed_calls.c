/* Checks the result of each call that a signal could cut, and the data. See unnoticed.h. */
#include "unnoticed.h"

#include <fcntl.h>
#include <linux/io_uring.h>
#include <netinet/in.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <termios.h>

#define SIZE 300000
/* In microseconds. It never ends if each ignored signal begins it anew. */
#define TIMEOUT (noise_pause ? 3 * noise_pause : 3000)
#define MESSAGES 30

enum {
	PIPE,
	LOCAL,
	TCP,
	TERMINAL,
	DATAGRAMS,
	REGULAR,
	CHANNEL = 15,
	/* The calls. */
	PLAIN = 0,
	VECTOR = 16,
	SOCKET = 32,
	MESSAGE = 48,
	SENDFILE = 64,
	SPLICE = 80,
	RAW = 96,
	GETRANDOM = 112,
	EXTENDED = 128,
	COPY = 144,
};

enum wait {
	EPOLL,
	EPOLL_MASKED,
	NANOSLEEP,
	POLL,
	SELECT,
	SIGTIMEDWAIT,
	SEMTIMEDOP,
	RECEIVE,
	READ,
	SEND,
	ACCEPT,
	CONNECT,
	AIO,
};

static unsigned char pattern[SIZE], buffer[SIZE + 1];
static int epoll, semaphores, quiet[2], full[2], listener, crowded, pattern_file, decoy[2];
static struct sockaddr_in crowded_address;
static unsigned long aio;
static sigset_t never_sent, nothing;
static volatile sig_atomic_t handled, out_of_order;

static void set_timeout(int fd, int option)
{
	MUST(setsockopt(fd, SOL_SOCKET, option, &(struct timeval){ 0, TIMEOUT },
			sizeof(struct timeval)));
}

static int listen_at(struct sockaddr_in *address, int backlog)
{
	int fd = (int)MUST(socket(AF_INET, SOCK_STREAM, 0));

	*address = (struct sockaddr_in){ AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	MUST(bind(fd, (struct sockaddr *)address, sizeof(*address)));
	MUST(getsockname(fd, (struct sockaddr *)address, &(socklen_t){ sizeof(*address) }));
	MUST(listen(fd, backlog));
	return fd;
}

static int connect_to(struct sockaddr_in *address)
{
	int fd = (int)MUST(socket(AF_INET, SOCK_STREAM, 0));

	MUST(setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){ 32768 }, sizeof(int)));
	MUST(connect(fd, (struct sockaddr *)address, sizeof(*address)));
	return fd;
}

/* ends[1] is for writing. */
static void open_channel(int kind, int ends[2])
{
	struct sockaddr_in address;
	struct termios mode;

	if (kind == PIPE) {
		MUST(pipe(ends));
	} else if (kind == TCP) {
		int server = listen_at(&address, 1);

		ends[1] = connect_to(&address);
		ends[0] = (int)MUST(accept(server, NULL, NULL));
		close(server);
	} else if (kind == TERMINAL) {
		ends[0] = (int)MUST(posix_openpt(O_RDWR | O_NOCTTY));
		MUST(unlockpt(ends[0]));
		ends[1] = (int)MUST(open(ptsname(ends[0]), O_RDWR | O_NOCTTY));
		MUST(tcgetattr(ends[1], &mode));
		cfmakeraw(&mode);
		MUST(tcsetattr(ends[1], TCSANOW, &mode));
	} else {
		MUST(socketpair(AF_UNIX, kind == LOCAL ? SOCK_STREAM : SOCK_DGRAM, 0, ends));
		MUST(setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){ kind == LOCAL ? 32768 : 1 },
				sizeof(int)));
	}
}

static void close_channel(int ends[2])
{
	close(ends[0]);
	close(ends[1]);
}

/* Gives 0 for what the call returns at its timeout, and else a negative errno or 1. */
static long time_out(enum wait wait)
{
	struct timespec time = { 0, TIMEOUT * 1000 };
	struct epoll_event event;
	long result, events[4];
	int error = 0;

	switch (wait) {
	case EPOLL:
		result = epoll_wait(epoll, &event, 1, TIMEOUT / 1000);
		break;
	case EPOLL_MASKED:
		result = epoll_pwait(epoll, &event, 1, TIMEOUT / 1000, &nothing);
		break;
	case NANOSLEEP:
		result = nanosleep(&time, NULL);
		break;
	case POLL:
		result = poll(&(struct pollfd){ quiet[0], POLLIN, 0 }, 1, TIMEOUT / 1000);
		break;
	case SELECT:
		result = select(0, NULL, NULL, NULL, &(struct timeval){ 0, TIMEOUT });
		break;
	case AIO:
		result = syscall(SYS_io_getevents, aio, 1, 1, events, (long[]){ 0, time.tv_nsec });
		break;
	case SIGTIMEDWAIT:
		/* musl's hides EINTR. */
		result = syscall(SYS_rt_sigtimedwait, &never_sent, NULL,
				 (long[]){ 0, time.tv_nsec }, _NSIG / 8);
		error = EAGAIN;
		break;
	case SEMTIMEDOP:
		result = semtimedop(semaphores, &(struct sembuf){ 0, -1, 0 }, 1, &time);
		error = EAGAIN;
		break;
	case RECEIVE:
		result = recv(quiet[0], buffer, 1, 0);
		error = EAGAIN;
		break;
	case READ:
		result = read(quiet[0], buffer, 1);
		error = EAGAIN;
		break;
	case SEND:
		result = send(full[1], pattern, 1000, 0);
		error = EAGAIN;
		break;
	case ACCEPT:
		result = accept(listener, NULL, NULL);
		error = EAGAIN;
		break;
	default: {
		int fd = (int)MUST(socket(AF_INET, SOCK_STREAM, 0));

		set_timeout(fd, SO_SNDTIMEO);
		result = connect(fd, (struct sockaddr *)&crowded_address, sizeof(crowded_address));
		error = EINPROGRESS;
		close(fd);
	}
	}
	if (result < 0)
		return errno == error ? 0 : -errno;
	return result || error;
}

static void check_timeout(int wait)
{
	long long start = microseconds();
	sigset_t mask;

	EXPECT(time_out(wait), 0);
	/* The others count in the kernel's ticks, of which the first may be short. */
	if (wait <= SIGTIMEDWAIT)
		EXPECT(microseconds() - start >= TIMEOUT, true);
	sigprocmask(SIG_BLOCK, NULL, &mask);
	EXPECT(sigismember(&mask, SIGWINCH) + sigismember(&mask, SIGUSR2), 0);
}

static void check_semop(int unused)
{
	pid_t child = start_child();

	for (int i = 0; i < 20; i++) {
		work();
		EXPECT(semop(semaphores, &(struct sembuf){ child ? 1 : 2, 1, 0 }, 1), 0);
		EXPECT(semop(semaphores, &(struct sembuf){ child ? 2 : 1, -1, 0 }, 1), 0);
		if (current->differences) {
			semctl(semaphores, 1, SETVAL, 1000);
			semctl(semaphores, 2, SETVAL, 1000);
		}
	}
	if (!child)
		end_child();
	EXPECT(status_of(child, 0), 0);
	semctl(semaphores, 1, SETVAL, 0);
	semctl(semaphores, 2, SETVAL, 0);
}

/* The kernel leaves the arguments in their registers, and compilers count on it. */
static long write_raw(long fd, const void *data, long size)
{
#ifdef __x86_64__
	register long fourth __asm__("r10") = 4, fifth __asm__("r8") = 5, sixth __asm__("r9") = 6;
	long result = SYS_write, first = fd, second = (long)data, third = size;

	__asm__ volatile("syscall"
			 : "+a"(result), "+D"(first), "+S"(second), "+d"(third), "+r"(fourth),
			   "+r"(fifth), "+r"(sixth)
			 :
			 : "rcx", "r11", "memory");
	EXPECT(first == fd && second == (long)data && third == size && fourth == 4 && fifth == 5 &&
		       sixth == 6,
	       true);
	return result;
#else
	return syscall(SYS_write, fd, data, size);
#endif
}

static long transfer(int how, bool reads, int fd, unsigned char *data)
{
	struct iovec parts[] = { { data, 7 },
				 { data + 7, 0 },
				 { data + 7, 100000 },
				 { data + 100007, 993 },
				 { data + 101000, SIZE - 101000 } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = COUNT_OF(parts) };
	off_t offset = 0;
	int through[2];
	long result;

	switch (how & ~CHANNEL) {
	case PLAIN:
		return reads ? read(fd, data, SIZE) : write(fd, data, SIZE);
	case VECTOR:
		return (reads ? readv : writev)(fd, parts, COUNT_OF(parts));
	case EXTENDED:
		return syscall(SYS_pwritev2, fd, parts, COUNT_OF(parts), -1L, -1L, 0);
	case COPY:
		return copy_file_range(pattern_file, &(loff_t){ 0 }, fd, NULL, SIZE + 5, 0);
	case SOCKET:
		return reads ? recv(fd, data, SIZE, MSG_WAITALL) : send(fd, data, SIZE, 0);
	case MESSAGE:
		return reads ? recvmsg(fd, &message, MSG_WAITALL) : sendmsg(fd, &message, 0);
	case SENDFILE:
		result = sendfile(fd, pattern_file, &offset, SIZE + 5);
		EXPECT(offset, result);
		return result;
	case SPLICE:
		MUST(pipe(through));
		MUST(fcntl(through[1], F_SETPIPE_SZ, SIZE));
		EXPECT(write(through[1], data, SIZE), SIZE);
		result = splice(through[0], NULL, fd, NULL, SIZE + 5, 0);
		close_channel(through);
		return result;
	case GETRANDOM:
		return getrandom(data, SIZE, 0);
	default:
		return write_raw(fd, data, SIZE);
	}
}

/* Starts a child that expects the pattern, and then nothing more. */
static pid_t start_reader(int ends[2])
{
	pid_t child = start_child();
	long total = 0;

	close(ends[!child]);
	if (child)
		return child;
	for (long count; (count = read(ends[0], buffer, 20000)) > 0; total += count) {
		EXPECT(total + count <= SIZE && memcmp(buffer, pattern + total, count) == 0, true);
		if (rand() % 8 == 0)
			usleep(200);
	}
	EXPECT(total, SIZE);
	end_child();
	return 0;
}

static void check_write(int how)
{
	int ends[2];

	open_channel(how & CHANNEL, ends);

	pid_t child = start_reader(ends);

	work();
	EXPECT(transfer(how, false, ends[1], pattern), SIZE);
	close(ends[1]);
	EXPECT(status_of(child, 0), 0);
}

static void check_copy(int how)
{
	int copy = (int)MUST(memfd_create("copy", 0));

	EXPECT(transfer(how, false, copy, pattern), SIZE);
	EXPECT(pread(copy, buffer, SIZE + 1, 0), SIZE);
	EXPECT(memcmp(buffer, pattern, SIZE), 0);
	close(copy);
}

static void check_receive_all(int how)
{
	int ends[2];

	open_channel(how & CHANNEL, ends);

	pid_t child = start_child();

	if (!child) {
		close(ends[0]);
		for (int at = 0; at < SIZE; at += SIZE / 10) {
			send(ends[1], pattern + at, SIZE / 10, MSG_NOSIGNAL);
			usleep(100);
		}
		end_child();
	}
	memset(buffer, 0, SIZE);
	EXPECT(transfer(how, true, ends[0], buffer), SIZE);
	EXPECT(memcmp(buffer, pattern, SIZE), 0);
	if (current->differences)
		kill(child, SIGKILL);
	EXPECT(status_of(child, 0), 0);
	close_channel(ends);
}

static void check_device(int how)
{
	bool zeros = how & CHANNEL;
	int fd = (int)MUST(open(zeros ? "/dev/zero" : "/dev/urandom", O_RDONLY));
	int run = 0, longest = 0;

	memset(buffer, 1, SIZE + 1);
	EXPECT(transfer(how, true, fd, buffer), SIZE);
	/* Random bytes leave no run of what was there. */
	for (int i = 0; i < SIZE; i++) {
		run = buffer[i] == 1 ? run + 1 : 0;
		longest = run > longest ? run : longest;
	}
	EXPECT(longest < (zeros ? 1 : 8), true);
	EXPECT(buffer[SIZE], 1);
	close(fd);
}

static void check_messages(int reads)
{
	struct mmsghdr messages[MESSAGES] = { 0 };
	struct iovec parts[MESSAGES];
	int ends[2];

	open_channel(DATAGRAMS, ends);
	memset(buffer, 0, MESSAGES * 100);
	for (int i = 0; i < MESSAGES; i++) {
		parts[i] = (struct iovec){ (reads ? buffer : pattern) + i * 100, 100 };
		messages[i].msg_hdr.msg_iov = &parts[i];
		messages[i].msg_hdr.msg_iovlen = 1;
	}

	pid_t child = start_child();

	for (int i = 0; !child && i < MESSAGES; i++) {
		usleep(50);
		EXPECT(reads ? write(ends[1], pattern + i * 100, 100)
			     : read(ends[0], buffer + i * 100, 200),
		       100);
	}
	if (child)
		EXPECT(reads ? recvmmsg(ends[0], messages, MESSAGES, 0, NULL)
			     : syscall(SYS_sendmmsg, ends[1], messages, MESSAGES, 0),
		       MESSAGES);
	if (!child == !reads)
		EXPECT(memcmp(buffer, pattern, MESSAGES * 100), 0);
	if (!child)
		end_child();
	if (current->differences)
		kill(child, SIGKILL);
	EXPECT(status_of(child, 0), 0);
	close_channel(ends);
}

/* Waits for two polls, of which one is ready at once. */
static void check_aio_events(int unused)
{
	int timer = (int)MUST(timerfd_create(CLOCK_MONOTONIC, 0));
	uint64_t requests[2][8] = {
		{ 1, 0, 5 | (uint64_t)quiet[1] << 32, POLLOUT },
		{ 2, 0, 5 | (uint64_t)timer << 32, POLLIN },
	};
	uint64_t events[2][4] = { 0 };

	MUST(timerfd_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 1000000 }, NULL));
	MUST(syscall(SYS_io_submit, aio, 2, (void *[]){ requests[0], requests[1] }));
	EXPECT(syscall(SYS_io_getevents, aio, 2, 2, events, NULL), 2);
	EXPECT(events[0][0] + events[1][0], 3);
	if (events[0][0] + events[1][0] != 3)
		syscall(SYS_io_getevents, aio, 1, 1, events, NULL);
	close(timer);
}

/* The call counts what it has submitted, and must not return before that has completed. */
static void wait_for_ring(void)
{
	struct io_uring_params layout = { 0 };
	int ring = (int)syscall(SYS_io_uring_setup, 1, &layout);

	if (ring < 0) {
		EXPECT(errno == ENOSYS || errno == EPERM, true);
		return;
	}

	char *queues = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, 0);
	struct io_uring_sqe *request =
		mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
	struct __kernel_timespec time = { 0, 1000000 };

	*request = (struct io_uring_sqe){ IORING_OP_TIMEOUT, .addr = (uintptr_t)&time, .len = 1 };
	*(volatile unsigned *)(queues + layout.sq_off.tail) = 1;
	work();
	EXPECT(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0), 1);
	EXPECT(*(volatile unsigned *)(queues + layout.cq_off.tail), 1);
}

/* In a child, since closing a ring makes a later call of its thread fail with EINTR. */
static void check_uring(int unused)
{
	pid_t child = start_child();

	for (int i = 0; !child && i < 5; i++)
		wait_for_ring();
	if (!child)
		end_child();
	EXPECT(status_of(child, 0), 0);
}

/* A tracer must leave these as they are. */
static void check_short_by_nature(int unused)
{
	int ends[2];

	open_channel(PIPE, ends);
	fcntl(ends[1], F_SETFL, O_NONBLOCK);
	EXPECT(write(ends[1], pattern, SIZE), fcntl(ends[1], F_GETPIPE_SZ));
	EXPECT(read(ends[0], buffer, SIZE), fcntl(ends[1], F_GETPIPE_SZ));
	fcntl(ends[1], F_SETFL, 0);
	EXPECT(splice(pattern_file, &(loff_t){ 0 }, ends[1], NULL, SIZE, 0),
	       fcntl(ends[1], F_GETPIPE_SZ));
	close_channel(ends);
	for (int kind = LOCAL; kind <= DATAGRAMS; kind += DATAGRAMS - LOCAL) {
		open_channel(kind, ends);
		for (int i = 0; i < 20; i++) {
			EXPECT(write(ends[1], pattern, 10), 10);
			EXPECT(write(ends[1], pattern, 20), 20);
			if (kind == DATAGRAMS)
				EXPECT(recv(ends[0], buffer, SIZE, MSG_WAITALL), 10);
			EXPECT(recv(ends[0], buffer, SIZE, 0), kind == DATAGRAMS ? 20 : 30);
		}
		close_channel(ends);
	}
	EXPECT(pread(pattern_file, buffer, SIZE, 1000), SIZE - 1000);
}

/* A write that has sent something ends with its count, and on a socket raises no SIGPIPE. */
static void check_cut_off(int by_timeout)
{
	int ends[2];
	pid_t child = 0;

	open_channel(LOCAL, ends);
	if (by_timeout) {
		set_timeout(ends[1], SO_SNDTIMEO);
	} else if (!(child = start_child())) {
		read(ends[0], buffer, 1);
		usleep(2000);
		end_child();
	} else {
		close(ends[0]);
	}

	long count = send(ends[1], pattern, SIZE, 0);

	EXPECT(count > 0 && count < SIZE, true);
	if (child) {
		EXPECT(status_of(child, 0), 0);
	} else {
		EXPECT(recv(ends[0], buffer, SIZE, 0), count);
		close(ends[0]);
	}
	close(ends[1]);
}

/* It returns with a descriptor in the register of a call's first argument. */
static long count_signal(int signal, siginfo_t *details, void *context)
{
	out_of_order += details->si_value.sival_int != handled;
	handled++;
	return decoy[0];
}

static pid_t start_signals(int count)
{
	pid_t parent = getpid();
	pid_t child;

	handled = 0;
	if ((child = start_child()))
		return child;
	for (int i = 0; i < count; i++) {
		usleep(rand() % 1500);
		MUST(sigqueue(parent, SIGRTMIN, (union sigval){ i }));
	}
	end_child();
	return 0;
}

static void end_signals(pid_t child, int count)
{
	while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
		continue;
	EXPECT(handled, count);
	EXPECT(out_of_order, 0);
}

/* A call fails with EINTR only if a handler has run. */
static void check_true_interrupts(int wait)
{
	pid_t child = start_signals(20);

	for (int before; (before = handled) < 20; work()) {
		long result = time_out(wait);

		EXPECT(result, result && handled != before ? -EINTR : 0);
	}
	end_signals(child, 20);
}

/* With the signal blocked outside the call, each handler must also end a call. */
static void check_no_lost_interrupt(int unused)
{
	struct epoll_event event;
	sigset_t blocked, before;

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGRTMIN);
	sigprocmask(SIG_BLOCK, &blocked, &before);

	pid_t child = start_signals(20);

	for (int count; (count = handled) < 20; work()) {
		EXPECT_ERROR(epoll_pwait(epoll, &event, 1, 20000, &nothing), EINTR);
		EXPECT(handled, count + 1);
	}
	end_signals(child, 20);
	sigprocmask(SIG_SETMASK, &before, NULL);
}

/* A write is short only if a handler has run, and its count is true. */
static void check_true_counts(int channel)
{
	int ends[2];

	open_channel(channel, ends);

	pid_t reader = start_reader(ends);
	pid_t child = start_signals(4);

	for (long total = 0; total < SIZE;) {
		int before = handled;
		long count = write(ends[1], pattern + total, SIZE - total);

		EXPECT(count == SIZE - total || handled != before, true);
		total += count > 0 ? count : 0;
	}
	close(ends[1]);
	end_signals(child, 4);
	EXPECT(status_of(reader, 0), 0);
}

static struct check checks[] = {
	{ "epoll_wait", check_timeout, EPOLL },
	{ "epoll_pwait", check_timeout, EPOLL_MASKED },
	{ "nanosleep", check_timeout, NANOSLEEP },
	{ "poll", check_timeout, POLL },
	{ "select", check_timeout, SELECT },
	{ "sigtimedwait", check_timeout, SIGTIMEDWAIT },
	{ "semtimedop", check_timeout, SEMTIMEDOP },
	{ "recv_timeout", check_timeout, RECEIVE },
	{ "read_timeout", check_timeout, READ },
	{ "send_timeout", check_timeout, SEND },
	{ "accept_timeout", check_timeout, ACCEPT },
	{ "connect_timeout", check_timeout, CONNECT },
	{ "aio_timeout", check_timeout, AIO },
	{ "aio_events", check_aio_events },
	{ "uring", check_uring },
	{ "semop", check_semop },
	{ "write_pipe", check_write, PIPE | RAW },
	{ "write_socket", check_write, LOCAL | PLAIN },
	{ "write_terminal", check_write, TERMINAL | PLAIN },
	{ "writev_pipe", check_write, PIPE | VECTOR },
	{ "writev_tcp", check_write, TCP | VECTOR },
	{ "send_tcp", check_write, TCP | SOCKET },
	{ "sendmsg", check_write, LOCAL | MESSAGE },
	{ "sendfile", check_write, TCP | SENDFILE },
	{ "splice", check_write, LOCAL | SPLICE },
	{ "sendfile_copy", check_copy, SENDFILE },
	{ "copy_file_range", check_copy, COPY },
	{ "pwritev2", check_write, PIPE | EXTENDED },
	{ "recv_all", check_receive_all, TCP | SOCKET },
	{ "recvmsg_all", check_receive_all, LOCAL | MESSAGE },
	{ "sendmmsg", check_messages, false },
	{ "recvmmsg", check_messages, true },
	{ "read_zero", check_device, PLAIN | 1 },
	{ "readv_random", check_device, VECTOR },
	{ "getrandom", check_device, GETRANDOM },
	{ "short_by_nature", check_short_by_nature },
	{ "cut_by_peer", check_cut_off, false },
	{ "cut_by_timeout", check_cut_off, true },
	{ "signals_epoll", check_true_interrupts, EPOLL },
	{ "signals_masked", check_no_lost_interrupt },
	{ "signals_read", check_true_interrupts, READ },
	{ "signals_sigtimedwait", check_true_interrupts, SIGTIMEDWAIT },
	{ "signals_semop", check_true_interrupts, SEMTIMEDOP },
	{ "signals_write", check_true_counts, PIPE },
};

static void open_listeners(void)
{
	struct sockaddr_in address;

	listener = listen_at(&address, 1);
	set_timeout(listener, SO_RCVTIMEO);
	/* A listener with a full queue does not answer. */
	crowded = listen_at(&crowded_address, 0);
	connect_to(&crowded_address);
	MUST(poll(&(struct pollfd){ crowded, POLLIN, 0 }, 1, -1));
}

int main(int count, char **words)
{
	struct sigaction action = { .sa_sigaction = (void *)count_signal, .sa_flags = SA_SIGINFO };

	words = take_options(words);
	for (int i = 0; i < SIZE; i++)
		pattern[i] = (unsigned char)(rand() >> 8);
	pattern_file = (int)MUST(memfd_create("pattern", 0));
	MUST(write(pattern_file, pattern, SIZE));
	epoll = (int)MUST(epoll_create1(0));
	semaphores = (int)MUST(semget(IPC_PRIVATE, 3, 0600));
	syscall(SYS_io_setup, 8, &aio); /* a small kernel lacks it; its checks then fail */
	sigaddset(&never_sent, SIGUSR1);
	MUST(sigaction(SIGRTMIN, &action, NULL));
	open_channel(LOCAL, decoy);
	MUST(write(decoy[1], pattern, 1000));
	open_channel(LOCAL, quiet);
	set_timeout(quiet[0], SO_RCVTIMEO);
	open_channel(LOCAL, full);
	set_timeout(full[1], SO_SNDTIMEO);
	while (send(full[1], pattern, 1000, MSG_DONTWAIT) > 0)
		continue;
	if (!close(socket(AF_INET, SOCK_STREAM, 0))) /* the same goes for TCP */
		open_listeners();

	int status = run_checks(checks, COUNT_OF(checks), words);

	semctl(semaphores, 0, IPC_RMID);
	return status;
}

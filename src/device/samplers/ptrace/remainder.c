#include "device/samplers/ptrace/remainder.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/text.h"
#include "device/kernel/procfs.h"

#define MOST_BYTES 0x7ffff000 /* that one call transfers */
#define AIO_EVENT_SIZE 32
#define URING_WAITS 1
#define URING_HAS_TIMEOUT 8

/* The words of struct msghdr, and the size of struct mmsghdr. */
enum {
	MESSAGE_VECTOR = 2,
	MESSAGE_VECTOR_LENGTH,
	MESSAGE_CONTROL,
	MESSAGES_WORDS = 8
};

/* Device numbers. Between the first two lie /dev/full and /dev/random. */
enum {
	DEVICE_ZERO = 0x105,
	DEVICE_URANDOM = 0x109,
	LAST_TERMINAL_DRIVER = 5, /* a pipe and a socket have driver 0 */
	PSEUDO_TERMINAL_DRIVER = 136
};

/* Goes on with the buffers one by one, since a vector cannot be changed in place. */
static unsigned long next_buffer(struct thread_call *call, enum call_kind kind,
				 struct call_progress *progress,
				 const struct thread_registers *registers)
{
	unsigned long *arguments = call->arguments;
	unsigned long start = arguments[1];
	unsigned long size = arguments[2];
	unsigned long flags = arguments[3];

	if (kind & CALL_EXTENDED && ((int)flags != -1 || (int)arguments[5]))
		return 0;
	if ((kind & CALL_SHAPE) == CALL_MESSAGE) {
		/* Control data ends what is received, and a plain call would lose more of it. */
		if (kind & CALL_READS && thread_word(registers, start, MESSAGE_CONTROL))
			return 0;
		flags = size;
		size = thread_word(registers, start, MESSAGE_VECTOR_LENGTH);
		start = thread_word(registers, start, MESSAGE_VECTOR);
	}
	if (kind & CALL_ON_SOCKET &&
	    (flags & (MSG_DONTWAIT | MSG_PEEK) || (kind & CALL_READS && !(flags & MSG_WAITALL))))
		return 0;
	if ((kind & CALL_SHAPE) != CALL_BUFFER) {
		for (unsigned long count = size;; progress->element++) {
			if (progress->element >= count)
				return 0;
			size = thread_word(registers, start, 2u * progress->element + 1);
			if (size > progress->total - progress->passed)
				break;
			progress->passed += (uint32_t)size;
		}
		start = thread_word(registers, start, 2u * progress->element);
	}
	call->number = call_number(registers, (kind & (CALL_READS | CALL_ON_SOCKET)) | CALL_BUFFER);
	arguments[1] = start + (progress->total - progress->passed);
	/* A call that has sent something raises no SIGPIPE. */
	arguments[3] = (flags & (MSG_WAITALL | MSG_MORE | MSG_TRUNC)) | MSG_NOSIGNAL;
	arguments[4] = 0;
	arguments[5] = 0;
	return size + progress->passed;
}

uint32_t remainder_next(struct thread_call *call, enum call_kind kind,
			struct call_progress *progress, const struct thread_registers *registers)
{
	unsigned long *arguments = call->arguments;
	unsigned long total = progress->total;
	unsigned long *count = &arguments[2];

	switch (kind & CALL_SHAPE) {
	case CALL_RANDOM:
		arguments[0] += total;
		count = &arguments[1];
		break;
	case CALL_AIO_EVENTS:
		if (arguments[4]) /* a timeout */
			return 0;
		arguments[2] -= total;
		arguments[3] += total * AIO_EVENT_SIZE;
		count = &arguments[1];
		break;
	case CALL_URING:
		/* The count is of what was submitted, and does not show that the wait was cut. */
		if (arguments[1] != total || !arguments[2] ||
		    (arguments[3] & (URING_WAITS | URING_HAS_TIMEOUT)) != URING_WAITS)
			return 0;
		arguments[1] = 0;
		return 1;
	case CALL_SENDFILE:
		count = &arguments[3];
		break;
	case CALL_SPLICE:
		arguments[5] |= SPLICE_F_NONBLOCK; /* an empty pipe ends it */
		count = &arguments[4];
		break;
	case CALL_COPY:
		count = &arguments[4];
		break;
	case CALL_MESSAGES:
		/* recvmmsg() counts its timeout down. */
		if (arguments[3] & (MSG_DONTWAIT | MSG_WAITFORONE) ||
		    (kind & CALL_READS && arguments[4] &&
		     !thread_word(registers, arguments[4], 0) &&
		     !thread_word(registers, arguments[4], 1)))
			return 0;
		arguments[1] += total * MESSAGES_WORDS * thread_word_size(registers);
		break;
	default:
		*count = next_buffer(call, kind, progress, registers);
	}
	if (*count > MOST_BYTES)
		*count = MOST_BYTES;
	return *count > total ? (uint32_t)(*count -= total) : 0;
}

/* getxattr() takes no folder, so this goes by way of procfs()'s link. */
static void descriptor_path(char *path, int tid, int fd)
{
	text_format(path, sizeof(struct proc_path), "/proc/self/fd/%d/%d/fd/%d", procfs(), tid, fd);
}

bool descriptor_is(int tid, unsigned long fd, const char *text)
{
	char path[sizeof(struct proc_path)], link[32] = "";

	descriptor_path(path, tid, (int)fd);
	return readlink(path, link, sizeof(link) - 1) > 0 && strstr(link, text);
}

static bool is_stream(int tid, const char *path, unsigned inode)
{
	char text[32] = "";

	getxattr(path, "system.sockprotoname", text, sizeof(text));
	if (!text_equal(text, "UNIX"))
		return strstr(text, "TCP") || strstr(text, "STREAM");
	/* Before Linux 5.15 all types have that name. These are the type, state and inode. */
	text_format(text, sizeof(text), SOCK_STREAM == 1 ? " 0001 03 %5u" : " 0002 03 %5u", inode);
	return (uint32_t)proc_number(tid, "net/unix", text, 10) == 0;
}

bool remainder_is_due(const struct thread_call *piece, enum call_kind kind,
		      const struct thread_registers *registers)
{
	int fd = (int)piece->arguments[kind == CALL_SPLICE ? 2 : 0];
	char path[sizeof(struct proc_path)];
	struct stat file;

	if (kind < CALL_SENDFILE)
		return true;
	descriptor_path(path, registers->tid, fd);
	if (stat(path, &file))
		return false;

	unsigned device = (unsigned)file.st_rdev, driver = device >> 8 & 0xfff;

	if (kind < CALL_BUFFER) {
		if (S_ISFIFO(file.st_mode))
			return false;
	} else if (kind & CALL_ON_SOCKET) {
		bool has_messages = (kind & CALL_SHAPE) == CALL_MESSAGES;

		/* Datagrams must not be joined, and on a stream the last message may be partial. */
		if ((kind & CALL_READS || has_messages) &&
		    is_stream(registers->tid, path, (unsigned)file.st_ino) == has_messages)
			return false;
	} else if (kind & CALL_READS) {
		return S_ISCHR(file.st_mode) && device >= DEVICE_ZERO && device <= DEVICE_URANDOM;
	} else if (S_ISREG(file.st_mode) ||
		   (driver > LAST_TERMINAL_DRIVER && driver != PSEUDO_TERMINAL_DRIVER &&
		    !descriptor_is(registers->tid, (unsigned long)fd, "/tty"))) {
		return false;
	}
	text_format(path, sizeof(path), "fdinfo/%d", fd);
	return !(proc_number(registers->tid, path, "flags:", 8) & O_NONBLOCK);
}

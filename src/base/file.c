#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/text.h"

static void close_keeping_errno(int fd)
{
	int number = errno;

	close(fd);
	errno = number;
}

bool file_write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = write(fd, (const char *)data + done, size - done);

		if (count >= 0)
			done += (size_t)count;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return false;
	}
	return true;
}

ssize_t file_read_at(int fd, void *out, size_t size, uint64_t offset)
{
	size_t done = 0;

	while (done < size) {
		ssize_t count = pread(fd, (char *)out + done, size - done, (off_t)(offset + done));

		if (count == 0)
			break;
		if (count > 0)
			done += (size_t)count;
		else if (errno != EINTR)
			return -1;
	}
	return (ssize_t)done;
}

bool file_read_text(int directory, const char *path, char *out, size_t size)
{
	int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
	size_t length = 0;
	ssize_t count = 0;

	out[0] = '\0';
	if (fd < 0)
		return false;
	while (length < size - 1 && (count = read(fd, out + length, size - 1 - length)) > 0)
		length += (size_t)count;
	close_keeping_errno(fd);
	out[length - (length && out[length - 1] == '\n')] = '\0';
	return count >= 0;
}

int64_t file_read_number(int directory, const char *path, int64_t fallback)
{
	char text[32];
	char *end;

	if (!file_read_text(directory, path, text, sizeof(text)))
		return fallback;

	int64_t value = strtoll(text, &end, 0);

	return end == text ? fallback : value;
}

bool file_write_text(int directory, const char *path, const char *text)
{
	/* Appending matters: truncating tracefs's kprobe_events deletes everyone's probes. */
	int fd = openat(directory, path, O_WRONLY | O_APPEND | O_CLOEXEC);

	if (fd < 0)
		return false;

	bool written = file_write_all(fd, text, strlen(text));

	close_keeping_errno(fd);
	return written;
}

int file_open_regular(int directory, const char *path)
{
	struct stat status;

	if (fstatat(directory, path, &status, 0) < 0)
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
		return -1;
	}
	/* The path may have changed since: do not wait for a FIFO or adopt a terminal. */
	return openat(directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

bool file_has_generation(int fd, uint64_t generation)
{
	uint32_t actual[2] = {
		0
	}; /* the request speaks of a long, but file systems write an int */

	/* This is FS_IOC_GETVERSION. */
	ioctl(fd, (int)_IOR('v', 1, long), actual);
	return !generation || !actual[0] || actual[0] == generation;
}

bool file_make_folders(const char *path, mode_t mode)
{
	char partial[PATH_SIZE];

	if (!text_format(partial, sizeof(partial), "%s/", path)) {
		errno = ENAMETOOLONG;
		return false;
	}
	for (char *slash = partial; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		if (access(partial, F_OK) < 0 && mkdir(partial, mode) < 0 && errno != EEXIST)
			return false;
		*slash = '/';
	}
	return true;
}

bool line_reader_open(struct line_reader *reader, int directory, const char *path)
{
	reader->start = reader->end = 0;
	reader->skipping = false;
	reader->fd = openat(directory, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	return reader->fd >= 0;
}

/* Moves the unread bytes to the front and reads more. False when nothing was added. */
static bool refill(struct line_reader *reader)
{
	ssize_t count;

	reader->end -= reader->start;
	memmove(reader->buffer, reader->buffer + reader->start, reader->end);
	reader->start = 0;
	do
		count = read(reader->fd, reader->buffer + reader->end,
			     sizeof(reader->buffer) - 1 - reader->end);
	while (count < 0 && errno == EINTR);
	reader->end += count > 0 ? (size_t)count : 0;
	return count > 0;
}

char *line_reader_next(struct line_reader *reader)
{
	for (;;) {
		char *line = reader->buffer + reader->start;
		char *end = memchr(line, '\n', reader->end - reader->start);
		bool skipped = reader->skipping;

		if (!end && refill(reader))
			continue;
		if (!end && reader->end == 0)
			return NULL;
		reader->skipping = !end;
		if (end) {
			reader->start = (size_t)(end + 1 - reader->buffer);
		} else {
			line = reader->buffer;
			end = line + reader->end;
			reader->start = reader->end;
		}
		end[end > line && end[-1] == '\r' ? -1 : 0] = '\0';
		if (!skipped)
			return line;
	}
}

void line_reader_close(struct line_reader *reader)
{
	close_keeping_errno(reader->fd);
}

bool folder_reader_open(struct folder_reader *reader, int directory, const char *path)
{
	reader->start = reader->end = 0;
	reader->fd = openat(directory, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return reader->fd >= 0;
}

const char *folder_reader_next(struct folder_reader *reader)
{
	for (;;) {
		if (reader->start >= reader->end) {
			long count = syscall(SYS_getdents64, reader->fd, reader->buffer,
					     sizeof(reader->buffer));

			if (count <= 0)
				return NULL;
			reader->start = 0;
			reader->end = (size_t)count;
		}

		/* struct linux_dirent64 */
		struct cursor in =
			cursor_over(reader->buffer + reader->start, reader->end - reader->start);

		cursor_take(&in, 2 * sizeof(uint64_t));
		reader->start += cursor_u16(&in);
		reader->type = cursor_u8(&in);

		const char *name = cursor_string(&in);

		if (cursor_overran(&in))
			return NULL;
		if (!text_equal(name, ".") && !text_equal(name, ".."))
			return name;
	}
}

void folder_reader_close(struct folder_reader *reader)
{
	close_keeping_errno(reader->fd);
}

bool file_find_program(const char *command, char path[PATH_SIZE])
{
	const char *folders = getenv("PATH");

	if (strchr(command, '/'))
		return text_format(path, PATH_SIZE, "%s", command) && !access(path, X_OK);
	for (folders = folders ? folders : "/usr/local/bin:/bin:/usr/bin";;) {
		size_t length = strcspn(folders, ":");

		text_format(path, PATH_SIZE, "%.*s%s%s", (int)length, folders, length ? "/" : "",
			    command);
		if (!access(path, X_OK))
			return true;
		if (!folders[length])
			return false;
		folders += length + 1;
	}
}

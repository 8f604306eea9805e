#include "device/modes/boot/kernel_log.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "device/kernel/private_mount.h"

#define MESSAGE_LIMIT 480 /* the kernel refuses a line of about a thousand bytes */
#define LEVEL_SIZE 3

int kernel_log_open(int flags)
{
	int fd = open("/dev/kmsg", flags | O_CLOEXEC);

	if (fd >= 0)
		return fd;

	int folder = private_mount("ramfs");

	mknodat(folder, "kmsg", S_IFCHR | 0600, makedev(1, 11));
	fd = openat(folder, "kmsg", flags | O_CLOEXEC);
	close(folder);
	return fd;
}

void kernel_log(enum kernel_log_level level, const char *format, ...)
{
	char message[MESSAGE_LIMIT];
	char line[2 * MESSAGE_LIMIT + 16];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	text_format(line, sizeof(line), "<%d>perflet: ", level);

	size_t size = strlen(line);

	for (const char *next = message; *next; next++) {
		if (*next == '\n')
			line[size++] = ';';
		line[size++] = (char)(*next == '\n' ? ' ' : *next);
	}
	line[size++] = '\n';

	int fd = kernel_log_open(O_WRONLY);

	if (!file_write_all(fd, line, size))
		file_write_all(STDERR_FILENO, line + LEVEL_SIZE, size - LEVEL_SIZE);
	close(fd);
}

/* Files and folders without stdio, which would allocate. Failures leave errno set. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include <sys/stat.h>
#include <sys/types.h>

#include "base/common.h"

#define PATH_SIZE 4096

/* Writes everything, through short writes, signals and a full non-blocking pipe. */
bool file_write_all(int fd, const void *data, size_t size);

/* Reads until `size` bytes or the end of the file. Returns the count, or -1. */
ssize_t file_read_at(int fd, void *out, size_t size, uint64_t offset);

/* Reads a small file, such as one of /proc or /sys, without its last newline. */
bool file_read_text(int directory, const char *path, char *out, size_t size);

/* Reads a file that holds one integer, or gives `fallback`. */
int64_t file_read_number(int directory, const char *path, int64_t fallback);

/* Writes `text` to an existing file in one call, as kernel control files demand. */
bool file_write_text(int directory, const char *path, const char *text);

/* Opens a regular file for reading. A FIFO or a device is never opened: errno is EINVAL. */
int file_open_regular(int directory, const char *path);

static inline bool file_is_same(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* False if the file's inode has another generation. 0, and some file systems, tell nothing. */
bool file_has_generation(int fd, uint64_t generation);

/* Like mkdir -p. */
bool file_make_folders(const char *path, mode_t mode);

/* Reads a file line by line. A line that is longer than the buffer is cut. */
struct line_reader {
	int fd;
	size_t start;
	size_t end;
	bool skipping; /* the rest of a line that was cut */
	char buffer[2 * PATH_SIZE];
};

bool line_reader_open(struct line_reader *reader, int directory, const char *path);

/*
 * The next line without its LF or CRLF, or NULL. It may be changed and lasts until the next call.
 */
char *line_reader_next(struct line_reader *reader);
void line_reader_close(struct line_reader *reader);

/* Lists a folder. `fd` serves for openat(). */
struct folder_reader {
	int fd;
	size_t start;
	size_t end;
	uint8_t type; /* DT_ of the last entry; DT_UNKNOWN on some file systems */
	_Alignas(uint64_t) char buffer[2048];
};

bool folder_reader_open(struct folder_reader *reader, int directory, const char *path);

/* The next name other than "." and "..", or NULL. It lasts until the next call. */
const char *folder_reader_next(struct folder_reader *reader);
void folder_reader_close(struct folder_reader *reader);

/* Finds what execvp() would run. */
bool file_find_program(const char *command, char path[PATH_SIZE]);

#endif

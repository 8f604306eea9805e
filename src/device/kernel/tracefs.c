#include "device/kernel/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "device/kernel/private_mount.h"
#include "device/kernel/sysfs.h"
#include "format/own_records.h"

#define TRACEFS_PATH_SIZE 256

static int open_root(int directory, const char *path)
{
	int root = openat(directory, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (root < 0 || !faccessat(root, "events", X_OK, 0))
		return root;
	close(root);
	return -1;
}

/* Only the table of mounts is asked, since a look into debugfs would mount tracefs there. */
static int open_mounted(void)
{
	struct line_reader mounts;
	int root = -1;

	if (!line_reader_open(&mounts, AT_FDCWD, "/proc/self/mounts"))
		return -1;
	for (char *line; root < 0 && (line = line_reader_next(&mounts));) {
		strsep(&line, " ");

		const char *path = strsep(&line, " ");

		if (line && text_after(line, "tracefs "))
			root = open_root(AT_FDCWD, path);
	}
	line_reader_close(&mounts);
	return root;
}

int tracefs_open(struct error *err)
{
	char path[PATH_SIZE];

	text_format(path, sizeof(path), "%s/kernel/tracing", sysfs_root());

	int root = open_root(AT_FDCWD, path);

	if (root < 0)
		root = open_mounted();
	if (root < 0)
		root = private_mount("tracefs");
	if (root >= 0)
		return root;
	if (errno == ENODEV)
		return fail(err, "this kernel has no tracefs\n"
				 "build it with CONFIG_FTRACE and CONFIG_ENABLE_DEFAULT_TRACERS");
	return fail_errno(err, errno,
			  "cannot reach tracefs\nrun as root, or get read access to tracefs "
			  "mounted on /sys/kernel/tracing");
}

/* A line is "field:TYPE NAME;  offset:N;  size:N;  signed:N;". */
struct tracefs_field tracefs_find_field(int tracefs, const char *path, const char *declarator)
{
	struct tracefs_field field = { 0 };
	struct line_reader lines;

	if (!line_reader_open(&lines, tracefs, path))
		return field;
	for (const char *line; !field.size && (line = line_reader_next(&lines));) {
		if ((line = strstr(line, declarator)))
			field = (struct tracefs_field){
				(uint32_t)text_number_after(line, "offset:"),
				(uint32_t)text_number_after(line, "size:")
			};
	}
	line_reader_close(&lines);
	return field;
}

struct tracefs_field tracefs_event_field(int tracefs, const char *tracepoint,
					 const char *declarator)
{
	char path[TRACEFS_PATH_SIZE];

	text_format(path, sizeof(path), "events/%s/format", tracepoint);
	return tracefs_find_field(tracefs, path, declarator);
}

uint64_t tracefs_field_read(struct tracefs_field field, unsigned index, struct bytes raw)
{
	size_t offset = field.offset + (size_t)index * field.size;

	if (!field.size || field.size > sizeof(uint64_t) || offset + field.size > raw.size)
		return 0;
	return number_load(raw.data + offset, field.size, NATIVE_BIG_ENDIAN);
}

/* Files in tracefs do not tell their sizes, so they are read twice. */
static int put_file(const struct tracefs_writer *writer, const char *path, struct blob_record blob,
		    bool *points_to_text, struct error *err)
{
	uint8_t piece[4096];
	int fd = openat(writer->tracefs, path, O_RDONLY | O_CLOEXEC);
	int result = 0;
	ssize_t size;

	if (fd < 0 && blob.kind == BLOB_TRACE_HEADER)
		return 0; /* a reader can do without */
	if (fd < 0)
		return fail_errno(err, errno, "cannot read %s in tracefs", path);
	while ((size = file_read_at(fd, piece, sizeof(piece), blob.total_size)) > 0) {
		blob.total_size += (size_t)size;
		*points_to_text |= memmem(piece, (size_t)size, "char * ", 7) != NULL;
	}
	for (; !result && blob.offset < blob.total_size; blob.offset += blob.data.size) {
		blob.data = (struct bytes){ piece,
					    min_u64(sizeof(piece), blob.total_size - blob.offset) };
		memset(piece, '\n', sizeof(piece));
		file_read_at(fd, piece, blob.data.size, blob.offset);
		result = sink_put(writer->sink, blob_record_build(writer->buffer, &blob), err);
	}
	close(fd);
	return result;
}

static int put_header(const struct tracefs_writer *writer, const char *path, struct error *err)
{
	struct blob_record blob = { .kind = BLOB_TRACE_HEADER, .name = text_base_name(path) };
	bool ignored = false;

	return put_file(writer, path, blob, &ignored, err);
}

int tracefs_put_format(struct tracefs_writer *writer, const char *tracepoint, uint64_t id,
		       struct error *err)
{
	char path[TRACEFS_PATH_SIZE];
	char system[TRACEFS_PATH_SIZE];
	struct blob_record blob = { .kind = BLOB_TRACE_FORMAT, .key = id, .name = system };
	bool points_to_text = false;

	if (!writer->put_headers && (put_header(writer, "events/header_page", err) ||
				     put_header(writer, "events/header_event", err)))
		return -1;
	writer->put_headers = true;
	text_copy(system, strcspn(tracepoint, "/") + 1, tracepoint);
	text_format(path, sizeof(path), "events/%s/format", tracepoint);
	if (put_file(writer, path, blob, &points_to_text, err))
		return -1;
	if (!points_to_text || writer->put_strings)
		return 0;
	/* A field that points to a constant string is looked up there. */
	writer->put_strings = true;
	return put_header(writer, "printk_formats", err);
}

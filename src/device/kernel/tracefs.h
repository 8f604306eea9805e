/* The kernel's tracing file system, wherever it is, and also where it is not mounted. */
#ifndef DEVICE_KERNEL_TRACEFS_H
#define DEVICE_KERNEL_TRACEFS_H

#include "format/stream.h"

/* Returns a descriptor of its root for openat(), or -1. The system's mounts stay as they are. */
int tracefs_open(struct error *err);

/* Where a value lies in a tracepoint's raw data, or in a page of the kernel's trace buffer. */
struct tracefs_field {
	uint32_t offset;
	uint32_t size; /* 0 if there is no such field */
};

/*
 * Looks a field up in the format file at `path`. `declarator` is how the field's declaration ends,
 * such as " pid;". The first that matches counts.
 */
struct tracefs_field tracefs_find_field(int tracefs, const char *path, const char *declarator);

/* The same for the format of a tracepoint, given as "SYSTEM/NAME". */
struct tracefs_field tracefs_event_field(int tracefs, const char *tracepoint,
					 const char *declarator);

/* Reads the field as a number, or element `index` if it starts an array. 0 if `raw` lacks it. */
uint64_t tracefs_field_read(struct tracefs_field field, unsigned index, struct bytes raw);

/* Puts formats into a stream, each after the files that it depends on. */
struct tracefs_writer {
	int tracefs;
	struct sink *sink;
	struct record_buffer *buffer;
	bool put_headers;
	bool put_strings;
};

/* `tracepoint` is "SYSTEM/NAME". */
int tracefs_put_format(struct tracefs_writer *writer, const char *tracepoint, uint64_t id,
		       struct error *err);

#endif

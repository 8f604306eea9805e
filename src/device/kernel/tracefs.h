/* The kernel's tracing file system, wherever it is, and also where it is not mounted. */
#ifndef DEVICE_KERNEL_TRACEFS_H
#define DEVICE_KERNEL_TRACEFS_H

#include "format/stream.h"

/* Returns a descriptor of its root for openat(), or -1. The system's mounts stay as they are. */
int tracefs_open(struct error *err);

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

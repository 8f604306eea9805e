/* Reads a kept event by its name, whether a keeper, the kernel or nothing holds it. */
#ifndef DEVICE_MODES_KEEP_READER_H
#define DEVICE_MODES_KEEP_READER_H

#include "device/modes/keep/folder.h"
#include "format/packer.h"

/*
 * Writes a recording of all that happened up to this call. With a `signal_fd` from signals_catch(),
 * and not -1, it goes on until the event ends or a signal says so.
 */
int kept_read(struct kept *kept, struct chunk_sink *out, int signal_fd,
	      const struct notifier *notifier, struct error *err);

/* The same without following, as the FILE keep:NAME. It holds the window in memory. */
struct source *keep_source_open(const char *name, const struct notifier *notifier,
				struct error *err);

#endif

/* Prints a sample as its tracepoint's own `print fmt` says. */
#ifndef HOST_RESOLVE_STAGES_TRACEPOINTS_TRACEPOINT_TEXT_H
#define HOST_RESOLVE_STAGES_TRACEPOINTS_TRACEPOINT_TEXT_H

#include "base/error.h"
#include "host/resolve/stages/tracepoints/tracepoint_format.h"

struct tracepoint_printer;

/* Names the kernel function at *address and moves that to its start, or gives NULL. */
typedef const char *kernel_namer(void *context, uint64_t *address);

struct tracepoint_printer *tracepoint_printer_create(kernel_namer *namer, void *context);
void tracepoint_printer_free(struct tracepoint_printer *printer);

/* Readies a format for printing. False if it cannot be printed, or not safely. */
bool tracepoint_printer_prepare(struct tracepoint_printer *printer, const struct catalog *catalog,
				struct tracepoint_format *format);

/*
 * The text lasts until the next call. NULL where the data does not fit the format; if that made the
 * library fault, it is NULL for this format from then on.
 */
const char *tracepoint_print(struct tracepoint_printer *printer, struct tracepoint_format *format,
			     struct bytes raw);

#endif

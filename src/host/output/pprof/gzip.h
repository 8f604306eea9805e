/* Compresses into a printer, which keeps any write error. */
#ifndef HOST_OUTPUT_PPROF_GZIP_H
#define HOST_OUTPUT_PPROF_GZIP_H

#include "base/printer.h"

struct gzip;

struct gzip *gzip_open(struct printer *out, struct error *err);
void gzip_write(struct gzip *gzip, const void *data, size_t size);

/* Ends the stream and frees `gzip`. */
void gzip_close(struct gzip *gzip);

#endif

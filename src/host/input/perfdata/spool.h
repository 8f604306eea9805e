/* A temporary file, for what must be sought in but comes from or goes to a pipe. */
#ifndef HOST_INPUT_PERFDATA_SPOOL_H
#define HOST_INPUT_PERFDATA_SPOOL_H

#include "base/error.h"

/* Returns the descriptor of an empty file without a name, or -1. */
int spool_open(struct error *err);

/* Explains a failed read or write of such a file, and gives -1. */
int spool_fail(struct error *err, int number);

#endif

/*
 * Keeps a few megabytes of a mapped file resident around the place that is being read. Mapping and
 * releasing its pages takes as long as unwinding the samples in them, so a second thread does that.
 */
#ifndef HOST_INPUT_PERFDATA_PAGER_H
#define HOST_INPUT_PERFDATA_PAGER_H

#include "base/common.h"

struct pager;

/* `file` must stay mapped until the pager is destroyed. */
struct pager *pager_create(uint8_t *file, size_t size);
void pager_destroy(struct pager *pager);

/* Reading has come as far as `position`, by a step of `stride` bytes. */
void pager_advance(struct pager *pager, size_t position, size_t stride);

#endif

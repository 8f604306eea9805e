/*
 * The build with no feature stores the code that only `info` runs as it stores its constants:
 * compressed. Recording never needs that code, and so never asks for executable memory.
 */
#ifndef CMD_PACKED_PACKED_H
#define CMD_PACKED_PACKED_H

#include "base/options.h"

/* The work of `info`. Whatever is reached only through it may be packed: see packed-code.ld. */
int info_run(void *settings, const struct operands *operands, struct error *err);

/* Puts that code in its place, if it is packed, and calls info_run(). */
int packed_run_info(void *settings, const struct operands *operands, struct error *err);

#endif

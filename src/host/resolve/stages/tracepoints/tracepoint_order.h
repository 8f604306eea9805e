/*
 * libtraceevent can be told that data is big-endian, but it then still reads pointers to text,
 * the elements for __print_array(), the words of a bit mask and a socket's family in another
 * order. So it is given little-endian data only.
 */
#ifndef HOST_RESOLVE_STAGES_TRACEPOINTS_TRACEPOINT_ORDER_H
#define HOST_RESOLVE_STAGES_TRACEPOINTS_TRACEPOINT_ORDER_H

#include "base/common.h"

struct tep_event;

/* Swaps each number in a sample's big-endian raw data. The event has a `print fmt`. */
void tracepoint_make_little_endian(const struct tep_event *event, uint8_t *data, size_t size);

#endif

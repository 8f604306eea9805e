/* Intel PT's packets, as libipt reads them. */
#ifndef HOST_RESOLVE_STAGES_TRACE_PT_PACKETS_H
#define HOST_RESOLVE_STAGES_TRACE_PT_PACKETS_H

#include "host/resolve/stages/trace/common/trace.h"

#define PSB_SIZE 16

/* The offset of the first PSB packet from `start` on, where decoding can begin; or bytes.size. */
size_t pt_find_psb(struct bytes bytes, size_t start);

/* The `dump` of struct trace_decoder. */
size_t pt_dump(struct printer *out, const char *label, const struct backlog_view *view);

#endif

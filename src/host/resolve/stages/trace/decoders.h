/* The table of decoders, one for each kind of trace unit. */
#ifndef HOST_RESOLVE_STAGES_TRACE_DECODERS_H
#define HOST_RESOLVE_STAGES_TRACE_DECODERS_H

#include "host/resolve/stages/trace/common/trace.h"

/* NULL for a unit that perflet does not decode. */
const struct trace_decoder *trace_decoder_for(const struct trace_unit *unit);

#endif

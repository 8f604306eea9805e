/* The packets of Arm's Statistical Profiling Extension. */
#ifndef HOST_RESOLVE_STAGES_TRACE_SPE_PACKETS_H
#define HOST_RESOLVE_STAGES_TRACE_SPE_PACKETS_H

#include "host/resolve/stages/trace/common/trace.h"

enum spe_type {
	SPE_BAD, /* a byte that starts no packet */
	SPE_PADDING,
	SPE_END,
	SPE_TIMESTAMP, /* ends a record too */
	SPE_EVENTS,
	SPE_DATA_SOURCE,
	SPE_CONTEXT,
	SPE_OPERATION,
	SPE_ADDRESS,
	SPE_COUNTER,
};

struct spe_packet {
	enum spe_type type;
	unsigned index; /* which address or counter, or the class of an operation */
	uint64_t payload;
};

/* Returns false if the packet is not all there. */
bool spe_packet_read(struct cursor *in, struct spe_packet *packet);

/* The `dump` of struct trace_decoder. */
size_t spe_dump(struct printer *out, const char *label, const struct backlog_view *view);

#endif

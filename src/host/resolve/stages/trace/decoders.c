#include "host/resolve/stages/trace/decoders.h"

extern const struct trace_decoder pt_decoder, spe_decoder;

static const struct trace_decoder *const decoders[] = { &pt_decoder, &spe_decoder };

const struct trace_decoder *trace_decoder_for(const struct trace_unit *unit)
{
	for (size_t i = 0; i < COUNT_OF(decoders); i++) {
		if (decoders[i]->kind == unit->kind)
			return decoders[i];
	}
	return NULL;
}

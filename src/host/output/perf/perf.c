/* The export to perf.data. */
#include "host/input/perfdata/perf_data.h"
#include "host/output/perf/data_mappings.h"
#include "host/output/perf/passing_code.h"
#include "host/output/perf/plain_chains.h"
#include "host/output/records/converter.h"

static void *perf_create(const struct output_context *context, struct error *err)
{
	struct sink *file = passing_code_create(perf_data_sink_open(context->out, err));

	return converter_create(
		context, plain_chains_create(data_mappings_create(file, context->resolver_options)),
		err);
}

const struct output_format perf_format = {
	.name = "perf",
	.summary = "perf.data, for perf, hotspot and samply",
	.binary = true,
	.options = converter_options,
	.settings_size = sizeof(struct converter_settings),
	.create = perf_create,
	.add_record = converter_add,
	.end_input = converter_end_input,
	.finish = converter_finish,
};

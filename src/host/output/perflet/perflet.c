/* The export to a recording: a filtered or merged one, or a small copy of a perf.data. */
#include "host/output/records/converter.h"
#include "read/recording.h"

static void *perflet_create(const struct output_context *context, struct error *err)
{
	return converter_create(context, recording_sink_open(context->out, err), err);
}

const struct output_format perflet_format = {
	.name = "perflet",
	.summary = "a recording",
	.binary = true,
	.options = converter_options,
	.settings_size = sizeof(struct converter_settings),
	.create = perflet_create,
	.add_record = converter_add,
	.end_input = converter_end_input,
	.finish = converter_finish,
};

/* perflet export */
#include "base/text.h"
#include "cmd/host/pump.h"
#include "host/output/format_flags.h"
#include "host/output/formats.h"

struct export_settings {
	struct host_settings host;
	const char *format;
	const char *output;
	struct format_flag_values values;
};

#define FIELD(name) offsetof(struct export_settings, name)

static const struct option_spec export_options[] = {
	{ "format", 0, "FORMAT", option_text, FIELD(format),
	  "one of the above (default: by OUT's extension)" },
	{ "output", 'o', "OUT", option_text, FIELD(output),
	  "where to write (default: standard output)" },
	{ 0 },
};

/* export_prepare() fills these two from the table of formats, and nothing else changes them. */
static struct format_flags flags;
static char description[2048];

static void describe(const char *text)
{
	size_t used = strlen(description);

	text_copy(description + used, sizeof(description) - used, text);
}

static void export_prepare(void)
{
	char line[128];

	format_flags_gather(&flags, export_formats);
	text_copy(description, sizeof(description), "Converts recordings. Several are merged.\n\n");
	for (const struct output_format *const *format = export_formats; *format; format++) {
		text_format(line, sizeof(line), "  %-10s %-9s %s\n", (*format)->name,
			    (*format)->extension ? (*format)->extension : "", (*format)->summary);
		describe(line);
	}
	describe("\n"
		 "  perflet export -o flame.svg\n"
		 "  perflet export --format perf -o perf.data board.data\n");
}

static int export_run(void *memory, const struct operands *operands, struct error *err)
{
	struct export_settings *settings = memory;
	const struct output_format *format =
		settings->format
			? output_format_by_name(settings->format, err)
			: output_format_by_extension(settings->output ? settings->output : "", err);

	if (!format)
		return -1;

	void *format_settings = heap_zeroed(1, format->settings_size);
	struct pump_job job = {
		.host = &settings->host,
		.operands = operands,
		.format = format,
		.settings = format_settings,
		.output_path = settings->output,
	};
	int status = format_flags_apply(&flags, &settings->values, format, format_settings, err);

	if (status == 0)
		status = pump_run(&job, err);
	free(format_settings);
	return status;
}

const struct command export_command = {
	.name = "export",
	.summary = "write a flame graph, or a file for another viewer",
	.usage = "[--format FORMAT] [-o OUT] [OPTIONS] [FILE...]",
	.description = description,
	.options = (const struct option_group[]){ { "Output", export_options, 0 },
						  { NULL, flags.options, FIELD(values) },
						  HOST_OPTION_GROUPS,
						  { 0 } },
	.settings_size = sizeof(struct export_settings),
	.prepare = export_prepare,
	.run = export_run,
};

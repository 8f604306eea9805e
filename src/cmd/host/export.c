/* perflet export */
#include "base/text.h"
#include "cmd/host/pump.h"
#include "host/output/flame/measure.h"
#include "host/output/formats.h"

struct export_settings {
	struct host_settings host;
	struct flame_options flame;
	const char *format;
	const char *output;
	bool unwound;
};

#define FIELD(name) offsetof(struct export_settings, name)

static const struct option_spec export_options[] = {
	{ "format", 0, "FORMAT", option_text, FIELD(format),
	  "one of the above (default: by OUT's extension)" },
	{ "output", 'o', "OUT", option_text, FIELD(output),
	  "where to write (default: standard output)" },
	{ "weight", 0, "MEASURE", option_measure, FIELD(flame.measure),
	  "for folded and svg: samples, period or time" },
	{ "title", 0, "TEXT", option_text, FIELD(flame.title),
	  "for svg and bootchart: its heading" },
	{ "unwound", 0, NULL, option_flag, FIELD(unwound),
	  "for perf: call chains in place of stack dumps" },
	{ 0 },
};

static int check_options(const struct export_settings *settings, const char *format,
			 struct error *err)
{
	if (settings->unwound && !text_equal(format, "perf") && !text_equal(format, "perflet"))
		return fail_usage(err, "--unwound is for --format perf\nleave it out for %s",
				  format);
	if (settings->flame.measure && !text_equal(format, "folded") && !text_equal(format, "svg"))
		return fail_usage(err, "--weight is for folded and svg\nleave it out for %s",
				  format);
	return 0;
}

static int export_run(void *memory, const struct operands *operands, struct error *err)
{
	struct export_settings *settings = memory;
	struct pump_job job = {
		.host = &settings->host,
		.operands = operands,
		.settings = &settings->flame,
		.output_path = settings->output,
		.unwound = settings->unwound,
	};

	if (settings->format)
		job.format = output_format_by_name(settings->format, err);
	else
		job.format =
			output_format_by_extension(job.output_path ? job.output_path : "", err);
	if (!job.format || check_options(settings, job.format->name, err) < 0)
		return -1;
	return pump_run(&job, err);
}

const struct command export_command = {
	.name = "export",
	.summary = "write a flame graph, or a file for another viewer",
	.usage = "[--format FORMAT] [-o OUT] [OPTIONS] [FILE...]",
	.description =
		"Converts recordings. Several are merged.\n"
		"\n"
		"  svg        .svg      a flame graph with zoom and search, for any browser\n"
		"  folded     .folded   stacks for flamegraph.pl and speedscope\n"
		"  pprof      .pb.gz    for pprof, Pyroscope and Parca\n"
		"  perfetto   .pftrace  a timeline for Perfetto\n"
		"  firefox    .json     for the Firefox Profiler\n"
		"  bootchart            a chart of a boot, in SVG\n"
		"  perf                 perf.data, for perf, hotspot and samply\n"
		"  perflet              a recording\n"
		"  bundle               a recording with the modules that it needs\n"
		"\n"
		"  perflet export -o flame.svg\n"
		"  perflet export --format perf -o perf.data board.data\n",
	.options = (const struct option_group[]){ { "Output", export_options, 0 },
						  HOST_OPTION_GROUPS,
						  { 0 } },
	.settings_size = sizeof(struct export_settings),
	.run = export_run,
};

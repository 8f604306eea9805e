/* perflet report */
#include "host/output/report/report.h"
#include "base/text.h"
#include "cmd/host/perf_flags.h"
#include "cmd/host/pump.h"

struct report_arguments {
	struct host_settings host;
	struct report_settings report;
};

#define FIELD(name) offsetof(struct report_arguments, name)

static int parse_base(void *field, const char *text, struct error *err)
{
	if (!text_equal(text, "relative") && !text_equal(text, "absolute"))
		return fail_usage(err, "'%s' is no base for shares\nuse relative or absolute",
				  text);
	*(enum filter_base *)field = text_equal(text, "relative") ? BASE_RELATIVE : BASE_ABSOLUTE;
	return 0;
}

static const struct option_spec share_options[] = {
	{ "percentage", 0, "BASE", parse_base, FIELD(host.resolver.filter.base),
	  "shares of what the filters keep (relative), or of all samples (absolute)" },
	{ 0 },
};

static int report_run(void *memory, const struct operands *operands, struct error *err)
{
	struct report_arguments *arguments = memory;
	struct output_format format;
	struct pump_job job = {
		.host = &arguments->host,
		.operands = operands,
		.format = &format,
		.settings = &arguments->report,
		.quiet = arguments->report.view.quiet,
	};

	if (host_check_header(&arguments->host, !arguments->report.view.json, err) < 0 ||
	    report_configure(&arguments->report, &format, err) < 0)
		return -1;
	return pump_run(&job, err);
}

const struct command report_command = {
	.name = "report",
	.summary = "show where the time went",
	.usage = "[OPTIONS] [FILE...]",
	.description =
		"Ranks functions by their own samples (self) and with their callees (total), and\n"
		"sums system calls, locks and time off the CPU where those were recorded. Several\n"
		"recordings are merged.\n"
		"\n"
		"  perflet report\n"
		"  perflet report --tree\n"
		"  perflet report --sort comm,module\n"
		"  perflet report --sort line --symbol-filter parse\n"
		"  perflet report --symbol-filter malloc\n",
	.options = (const struct option_group[]){ { "Output", report_options, FIELD(report) },
						  { NULL, host_text_options, 0 },
						  { NULL, share_options, 0 },
						  HOST_OPTION_GROUPS,
						  { NULL, perf_common_flags, 0 },
						  { NULL, perf_report_flags, 0 },
						  { 0 } },
	.settings_size = sizeof(struct report_arguments),
	.run = report_run,
};

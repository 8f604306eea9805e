/* perflet report */
#include "host/output/report/report.h"
#include "cmd/host/pump.h"

struct report_arguments {
	struct host_settings host;
	struct report_settings report;
};

#define FIELD(name) offsetof(struct report_arguments, name)

static int report_run(void *memory, const struct operands *operands, struct error *err)
{
	struct report_arguments *arguments = memory;
	struct output_format format;
	struct pump_job job = {
		.host = &arguments->host,
		.operands = operands,
		.format = &format,
		.settings = &arguments->report,
	};

	if (report_configure(&arguments->report, &format, err) < 0)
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
		"  perflet report --sort comm,module\n"
		"  perflet report --symbol-filter malloc\n",
	.options = (const struct option_group[]){ { "Output", report_options, FIELD(report) },
						  HOST_OPTION_GROUPS,
						  { 0 } },
	.settings_size = sizeof(struct report_arguments),
	.run = report_run,
};

/* perflet annotate */
#include "host/output/annotate/annotate.h"
#include "base/file.h"
#include "cmd/host/perf_flags.h"
#include "cmd/host/pump.h"
#include "cmd/open_source.h"

struct annotate_arguments {
	struct host_settings host;
	struct annotate_settings annotate;
};

#define FIELD(name) offsetof(struct annotate_arguments, name)

/* A program is often named like its hottest function, so a file must be a recording to count. */
static bool names_input(const char *word)
{
	struct stat status;
	struct error unused;

	if (text_equal(word, "-") || text_ends_with(word, ".data") ||
	    (text_after(word, "keep:") && !text_after(word, "keep::")))
		return true;
	if (stat(word, &status) < 0)
		return false;
	if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
		return true;

	struct source *source = open_source(word, &unused);

	if (source)
		source->close(source);
	return source;
}

static int annotate_run(void *memory, const struct operands *operands, struct error *err)
{
	struct annotate_arguments *arguments = memory;
	const char **symbol = &arguments->annotate.symbol;
	struct operands inputs = *operands;
	struct pump_job job = {
		.host = &arguments->host,
		.operands = &inputs,
		.format = &annotate_format,
		.settings = &arguments->annotate,
	};

	if (!*symbol && inputs.count && !names_input(inputs.words[0])) {
		*symbol = *inputs.words++;
		inputs.count--;
	}
	if (*symbol && !**symbol)
		return fail_usage(err, "SYMBOL is empty\nleave it out for the hottest function");
	return pump_run(&job, err);
}

const struct command annotate_command = {
	.name = "annotate",
	.summary = "show a function's hot lines and instructions",
	.usage = "[OPTIONS] [SYMBOL] [FILE...]",
	.description =
		"Shows a function's source and instructions with their shares of its samples, for\n"
		"any architecture. SYMBOL is a name from 'perflet report', or MODULE+0xADDRESS.\n"
		"Without it, the hottest function is shown.\n"
		"\n"
		"  perflet annotate\n"
		"  perflet annotate --sysroot rootfs --source-dir app parse_row board.data\n",
	.options = (const struct option_group[]){ { "Output", annotate_options, FIELD(annotate) },
						  HOST_OPTION_GROUPS,
						  { NULL, perf_common_flags, 0 },
						  { NULL, perf_annotate_flags, 0 },
						  { 0 } },
	.settings_size = sizeof(struct annotate_arguments),
	.run = annotate_run,
};

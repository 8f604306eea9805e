#include <sys/stat.h>
#include <unistd.h>

#include "cmd/command.h"
#include "cmd/host_readers.h"
#include "cmd/info_address.h"
#include "cmd/info_missing.h"
#include "cmd/info_print.h"
#include "cmd/open_source.h"

struct settings {
	const char *input;
	bool json;
	bool missing;
	bool strict;
	struct text_list sysroots;
	struct text_list debug_folders;
};

/* Only a file can be read twice. */
static void complete_crash(const struct settings *settings, struct trigger_record *trigger)
{
	struct stat status;

	if (has_host_readers && trigger->code > 0 && !(trigger->flags & TRIGGER_HAS_ADDRESS) &&
	    stat(settings->input, &status) == 0 && S_ISREG(status.st_mode))
		info_find_address(trigger, settings->input, &settings->sysroots,
				  &settings->debug_folders);
}

static int show(const struct settings *settings, struct source *source, struct summary *summary,
		struct error *err)
{
	const struct perf_event_header *record;
	struct printer out;
	int status;

	while ((status = source->next(source, &record, err)) > 0)
		summary_see(summary, record);
	if (status < 0)
		return -1;
	places_finish(&summary->places);
	complete_crash(settings, &summary->trigger.record);
	printer_start(&out, STDOUT_FILENO);
	if (settings->missing)
		info_print_missing(&out, summary, &settings->sysroots, &settings->debug_folders,
				   settings->json);
	else if (settings->json)
		info_print_json(&out, summary, source);
	else
		info_print_text(&out, summary, source);
	if (printer_finish(&out, err) < 0)
		return -1;
	if (!source_check_whole(source, settings->input, summary->end_reason) && settings->strict)
		return STATUS_FAILED;
	return STATUS_DONE;
}

PACKED_RUN(info_run)(void *context, const struct operands *operands, struct error *err)
{
	struct settings *settings = context;

	if (operands->count + (settings->input != NULL) > 1)
		return fail_usage(err, "info reads one recording at a time");
	if (settings->missing && !info_print_missing)
		return fail(err, "this is a device build: run 'perflet info --missing' on a host");
	if (!settings->input)
		settings->input = operands->count ? operands->words[0] : DEFAULT_RECORDING;

	struct source *source = open_source(settings->input, err);

	if (!source)
		return -1;

	struct summary *summary = HEAP_NEW(struct summary);
	int status = show(settings, source, summary, err);

	source->close(source);
	if (has_host_readers)
		host_readers.free_summary(summary);
	free(summary);
	return status;
}

#define AT(member) offsetof(struct settings, member)

static const struct option_spec options[] = {
	{ "input", 'i', "FILE", option_text, AT(input),
	  "the recording (default: " DEFAULT_RECORDING ")" },
	{ "json", 0, NULL, option_flag, AT(json), "print JSON" },
	{ "strict", 0, NULL, option_flag, AT(strict), "fail if the recording is cut or damaged" },
	{ "missing", 0, NULL, option_flag, AT(missing),
	  "list the build ids whose code or debug file this host lacks" },
	{ "sysroot", 0, "DIR", option_text_list, AT(sysroots),
	  "where to look for programs, for --missing or a crash's address" },
	{ "symfs", 0, "DIR", option_text_list, AT(sysroots), NULL },
	{ "debug-dir", 0, "DIR", option_text_list, AT(debug_folders), "and for debug files" },
	{ 0 },
};

const struct command info_command = {
	.name = "info",
	.summary = "say what a recording holds, and what it lost",
	.usage = "[--json] [--missing] [FILE]",
	.description =
		"Shows where and how a recording was made, how it ended, its losses, and the "
		"share\n"
		"of its samples by thread and module. It needs none of the recorded programs.\n"
		"\n"
		"  perflet info\n"
		"  perflet info --missing | xargs -n1 debuginfod-find debuginfo\n",
	.options = (const struct option_group[]){ { "Options", options, 0 }, { 0 } },
	.settings_size = sizeof(struct settings),
	.run = info_run_unpacking,
};

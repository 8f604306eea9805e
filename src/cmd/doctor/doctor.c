#include <unistd.h>

#include "base/json.h"
#include "cmd/command.h"
#include "cmd/via.h"
#include "device/modes/doctor/checks.h"

#define FEATURE_WIDTH 20
#define VERDICT_WIDTH 4

struct doctor_settings {
	bool as_json;
	struct printer out;
	struct json json;
};

static void report_json(void *context, const struct check_result *result)
{
	struct json *json = &((struct doctor_settings *)context)->json;

	json_begin_object(json, NULL);
	json_text(json, "feature", result->feature);
	json_bool(json, "works", !result->remedy);
	json_text(json, "remedy", result->remedy);
	json_text(json, "sampler", result->sampler);
	json_text(json, "reason", result->reason);
	json_end_object(json);
}

static void report_text(void *context, const struct check_result *result)
{
	struct printer *out = &((struct doctor_settings *)context)->out;
	const char *remedy = result->remedy;

	print_format(out, "%-*s%s", FEATURE_WIDTH, result->feature, remedy ? "NO  " : "yes");
	if (result->sampler)
		print_format(out, " %s, since %s", result->sampler, result->reason);
	for (; remedy && *remedy; remedy++) {
		print_char(out, *remedy);
		if (*remedy == '\n')
			print_spaces(out, FEATURE_WIDTH + VERDICT_WIDTH);
	}
	print_char(out, '\n');
	printer_flush(out);
}

PACKED_RUN(doctor_run)(void *context, const struct operands *operands, struct error *err)
{
	struct doctor_settings *settings = context;

	if (operands->count)
		return fail_usage(err, "unexpected '%s'", operands->words[0]);
	printer_start(&settings->out, STDOUT_FILENO);
	settings->json.out = &settings->out;
	if (settings->as_json)
		json_begin_array(&settings->json, NULL);
	if (checks_run(settings->as_json ? report_json : report_text, settings, err))
		return -1;
	if (settings->as_json) {
		json_end_array(&settings->json);
		json_end_line(&settings->json);
	}
	return printer_finish(&settings->out, err);
}

static const struct option_spec options[] = {
	{ "json", 0, NULL, option_flag, offsetof(struct doctor_settings, as_json), "print JSON" },
	{ 0 },
};

const struct command doctor_command = {
	.name = "doctor",
	.summary = "try what works on this machine, and say what would fix the rest",
	.usage = "[--json]",
	.description = "Tries each feature on perflet itself. It changes nothing on the system.\n",
	.options = (const struct option_group[]){ { "Options", options, 0 },
						  { NULL, via_options, 0 },
						  { 0 } },
	.settings_size = sizeof(struct doctor_settings),
	.run = doctor_run_unpacking,
};

/* The options of the script outputs. */
#include "host/output/script/script.h"

#include "base/text.h"

static const struct {
	const char *name;
	unsigned field; /* 0 for one that is shown wherever it was recorded */
} field_names[] = {
	{ "pid", FIELD_PID },
	{ "srcline", FIELD_SOURCE_LINE },
	{ "uregs", FIELD_USER_REGISTERS },
	{ "brstack", FIELD_BRANCH_STACK },
	{ "iregs", 0 },
	{ "addr", 0 },
	{ "data_src", 0 },
	{ "weight", 0 },
	{ "cpu", 0 },
	{ "tid", 0 },
	{ "symoff", 0 },
};

static bool add_field(unsigned *fields, const char *word, size_t length)
{
	for (size_t i = 0; word[0] == '+' && i < COUNT_OF(field_names); i++) {
		const char *name = field_names[i].name;

		if (strlen(name) == length - 1 && text_after(word + 1, name)) {
			*fields |= field_names[i].field;
			return true;
		}
	}
	return false;
}

static int parse_fields(void *field, const char *text, struct error *err)
{
	for (;; text++) {
		size_t length = strcspn(text, ",");

		if (!add_field(field, text, length))
			return fail_usage(err,
					  "cannot show '%.*s'\n"
					  "add +pid, +srcline, +uregs or +brstack, "
					  "or pick keys from --json",
					  (int)length, text);
		text += length;
		if (!*text)
			return 0;
	}
}

#define SETTING(name) offsetof(struct script_settings, name)

const struct option_spec script_options[] = {
	{ "json", 0, NULL, option_flag, SETTING(json), "one JSON object a line" },
	{ "fields", 'F', "LIST", parse_fields, SETTING(fields),
	  "show more: +pid, +srcline, +uregs, +brstack" },
	{ "ns", 0, NULL, option_flag, SETTING(nanoseconds), "times to the nanosecond" },
	{ "show-lost-events", 0, NULL, option_flag, SETTING(show_lost), "a line for each loss" },
	{ 0 },
};

struct output_format script_format_for(const struct script_settings *settings)
{
	struct output_format format = settings->json ? script_json_format : script_text_format;

	if (settings->fields & FIELD_SOURCE_LINE)
		format.needs |= NEEDS_LINES;
	return format;
}

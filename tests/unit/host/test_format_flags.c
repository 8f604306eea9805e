/* A format's own flags reach the command line, the help and its settings through the table. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#undef fail /* base/error.h has its own */

#include "base/text.h"
#include "host/output/format_flags.h"
#include "host/output/formats.h"

struct poster_settings {
	bool framed;
	uint64_t width;
};

static const struct option_spec poster_options[] = {
	{ "width", 'w', "N", option_positive, offsetof(struct poster_settings, width), "in dots" },
	{ "framed", 0, NULL, option_flag, offsetof(struct poster_settings, framed), "a border" },
	{ 0 },
};

static const struct option_spec strip_options[] = {
	{ "width", 'w', "N", option_positive, 0, "in dots" },
	{ 0 },
};

static const struct option_spec sign_options[] = {
	{ "width", 'w', "N", option_positive, 0, "in dots" },
	{ "title", 0, "TEXT", option_text, 0, "its heading" },
	{ 0 },
};

static const struct output_format poster = { .name = "poster", .options = poster_options };
static const struct output_format strip = { .name = "strip", .options = strip_options };
static const struct output_format sign = { .name = "sign", .options = sign_options };
static const struct output_format plain = { .name = "plain" };
static const struct output_format *const formats[] = { &poster, &plain, &strip, &sign, NULL };

static struct format_flags flags;
static struct error err;

static int parse(const struct output_format *format, void *settings, const char *line)
{
	const struct option_group groups[] = { { NULL, flags.options, 0 }, { 0 } };
	struct format_flag_values values = { 0 };
	struct operands operands;
	char text[64];
	char *words[8] = { 0 };
	size_t count = 0;

	text_copy(text, sizeof(text), line);
	for (char *word = strtok(text, " "); word; word = strtok(NULL, " "))
		words[count++] = word;
	format_flags_gather(&flags, formats);
	assert_int_equal(options_parse(groups, &values, words, false, &operands, &err), 0);
	return format_flags_apply(&flags, &values, format, settings, &err);
}

static void test_shared_flag_is_listed_once_with_its_formats(void **state)
{
	(void)state;
	format_flags_gather(&flags, formats);
	assert_string_equal(flags.options[0].help, "for poster, strip and sign: in dots");
	assert_string_equal(flags.options[1].help, "for poster: a border");
	assert_string_equal(flags.options[2].name, "title");
	assert_null(flags.options[3].name);
}

static void test_values_reach_the_chosen_formats_own_settings(void **state)
{
	struct poster_settings settings = { 0 };
	uint64_t width = 0;

	(void)state;
	assert_int_equal(parse(&poster, &settings, "-w3 --framed --width=5"), 0);
	assert_true(settings.framed);
	assert_int_equal(settings.width, 5);
	assert_int_equal(parse(&strip, &width, "--width 7"), 0);
	assert_int_equal(width, 7);
}

static void test_bad_value_names_its_flag(void **state)
{
	uint64_t width = 0;

	(void)state;
	assert_int_equal(parse(&strip, &width, "--width=0 --width=1"), -1);
	assert_true(err.usage);
	assert_string_equal(err.text, "--width: must be more than zero");
}

static void test_flag_of_another_format_is_refused_but_for_the_title(void **state)
{
	(void)state;
	assert_int_equal(parse(&plain, NULL, "--framed"), -1);
	assert_true(err.usage);
	assert_string_equal(err.text, "--framed is for poster\nleave it out for plain");
	assert_int_equal(parse(&plain, NULL, "--title x"), 0);
}

static void assert_is_gathered_alike(const struct option_spec *spec)
{
	const struct option_spec *gathered = flags.options;

	while (gathered->name && !text_equal(gathered->name, spec->name))
		gathered++;
	assert_non_null(gathered->name);
	assert_int_equal(gathered->letter, spec->letter);
	assert_string_equal(gathered->value ? gathered->value : "", spec->value ? spec->value : "");
	assert_true(spec->help ? text_ends_with(gathered->help, spec->help) : !gathered->help);
}

static void test_formats_of_export_agree_on_the_flags_that_they_share(void **state)
{
	(void)state;
	format_flags_gather(&flags, export_formats);
	assert_non_null(flags.options[0].name);
	for (const struct output_format *const *format = export_formats; *format; format++) {
		for (const struct option_spec *spec = (*format)->options; spec && spec->name;
		     spec++) {
			assert_is_gathered_alike(spec);
			assert_true(spec->offset < (*format)->settings_size);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_shared_flag_is_listed_once_with_its_formats),
		cmocka_unit_test(test_values_reach_the_chosen_formats_own_settings),
		cmocka_unit_test(test_bad_value_names_its_flag),
		cmocka_unit_test(test_flag_of_another_format_is_refused_but_for_the_title),
		cmocka_unit_test(test_formats_of_export_agree_on_the_flags_that_they_share),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The kernel splits its command line at spaces outside double quotes, up to a "--". */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "device/modes/boot/command_line.h"

static struct command_line line;

static void test_quotes_keep_spaces_and_are_dropped(void **state)
{
	(void)state;
	command_line_split(&line, "  quiet\tperflet.init=\"/my init\"  \"perflet.until=a b\"\n");
	assert_string_equal(command_line_last(&line, "perflet.init="), "/my init");
	assert_string_equal(command_line_last(&line, "perflet.until="), "a b");
}

static void test_the_last_word_counts_and_a_prefix_starts_a_word(void **state)
{
	(void)state;
	command_line_split(&line, "init=/a init=/b rdinit=/c");
	assert_string_equal(command_line_next(&line, NULL, "init="), "/a");
	assert_string_equal(command_line_last(&line, "init="), "/b");
}

static void test_words_after_two_dashes_are_init_s(void **state)
{
	(void)state;
	command_line_split(&line, "perflet.freq=9 -- perflet.off");
	assert_non_null(command_line_last(&line, "perflet.freq="));
	assert_null(command_line_last(&line, "perflet.off"));
}

static void test_a_line_that_is_too_long_is_cut(void **state)
{
	static char text[3 * sizeof(line.words)];

	(void)state;
	for (size_t stride = 2; stride < sizeof(text); stride *= 7) {
		memset(text, 'x', sizeof(text) - 1);
		for (size_t i = 1; i < sizeof(text) - 1; i += stride)
			text[i] = ' ';
		command_line_split(&line, text);
		assert_non_null(command_line_last(&line, "x"));
	}
	command_line_split(&line, "");
	assert_null(command_line_last(&line, ""));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_quotes_keep_spaces_and_are_dropped),
		cmocka_unit_test(test_the_last_word_counts_and_a_prefix_starts_a_word),
		cmocka_unit_test(test_words_after_two_dashes_are_init_s),
		cmocka_unit_test(test_a_line_that_is_too_long_is_cut),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

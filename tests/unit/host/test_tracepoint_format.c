/* Tracepoint formats of a 32-bit kernel, and formats and data that no kernel would give. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#undef fail /* base/error.h has its own */

#include "base/text.h"
#include "host/resolve/stages/tracepoints/tracepoint_text.h"

#define ID 77

static const char fields[] = "name: demo\nID: 77\nformat:\n"
			     "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
			     "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
			     "\tfield:long result;\toffset:8;\tsize:4;\tsigned:1;\n"
			     "\tfield:const char * why;\toffset:12;\tsize:4;\tsigned:0;\n"
			     "\tfield:unsigned long args[2];\toffset:16;\tsize:8;\tsigned:0;\n"
			     "\tfield:char comm[4];\toffset:24;\tsize:4;\tsigned:0;\n"
			     "\tfield:__data_loc char[] path;\toffset:28;\tsize:4;\tsigned:0;\n"
			     "\tfield:__rel_loc char[] near;\toffset:32;\tsize:4;\tsigned:0;\n"
			     "\tfield:u8 address[4];\toffset:36;\tsize:4;\tsigned:0;\n\n";

/* Its type is that of another recording, as after merging. */
static const uint8_t data[] = "\x05\0\0\0\1\0\0\0"
			      "\xfe\xff\xff\xff"
			      "\0\x10\0\xc0"
			      "\7\0\0\0\0\0\0\0"
			      "full"
			      "\x28\0\5\0"
			      "\5\0\4\0"
			      "\x0a\0\0\1"
			      "/etc";
static const struct bytes raw = { data, sizeof(data) };

static struct catalog catalog;
static struct tracepoint_format *format;
static struct tracepoint_printer *printer;

static void add_blob(uint32_t kind, uint64_t key, const char *name, const char *text)
{
	static struct record_buffer buffer;
	struct blob_record blob = {
		kind, key, strlen(text), 0, { (const uint8_t *)text, strlen(text) }, name
	};

	catalog_see(&catalog, blob_record_build(&buffer, &blob));
}

static int unload(void **state)
{
	(void)state;
	tracepoint_format_free(format);
	tracepoint_printer_free(printer);
	catalog_free(&catalog);
	catalog = (struct catalog){ 0 };
	format = NULL;
	printer = NULL;
	return 0;
}

/* Returns the text of the sample above, or NULL. */
static const char *load_text(const char *text)
{
	struct stream_event event = { .attr = { .type = PERF_TYPE_TRACEPOINT, .config = ID } };

	unload(NULL);
	catalog.arch = arch_by_name("arm");
	add_blob(BLOB_TRACE_FORMAT, ID, "test", text);
	add_blob(BLOB_TRACE_HEADER, 0, "printk_formats", ":\n0x1\n0xc0001000 : \"because\"\n");
	format = tracepoint_format_load(&catalog, &event);
	printer = tracepoint_printer_create(NULL, NULL);
	return format && tracepoint_printer_prepare(printer, &catalog, format)
		       ? tracepoint_print(printer, format, raw)
		       : NULL;
}

static const char *load(const char *print)
{
	char text[2048];

	text_format(text, sizeof(text), "%sprint fmt: %s\n", fields, print);
	return load_text(text);
}

static struct value value_of(const char *name, enum value_type type)
{
	struct value value = tracepoint_value(tracepoint_field_find(format, name), raw);

	assert_int_equal(value.type, type);
	return value;
}

static void assert_bytes(struct value value, const char *expected, size_t size)
{
	assert_int_equal(value.bytes.size, size);
	assert_memory_equal(value.bytes.data, expected, size);
}

static void test_fields_of_a_32_bit_kernel(void **state)
{
	(void)state;
	assert_string_equal(load("\"%ld %s %lu %s %s\", REC->result, REC->why, REC->args[0], "
				 "REC->comm, __get_str(path)"),
			    "-2 because 7 full /etc");
	assert_int_equal(value_of("result", VALUE_SIGNED).number, -2);
	assert_int_equal(value_of("why", VALUE_HEX).number, 0xc0001000);
	assert_int_equal(value_of("args[0]", VALUE_UNSIGNED).number, 7);
	assert_bytes(value_of("comm", VALUE_TEXT), "full", 4);
	assert_bytes(value_of("path", VALUE_TEXT), "/etc", 4);
	assert_bytes(value_of("near", VALUE_TEXT), "etc", 3);
	assert_bytes(value_of("address", VALUE_BYTES), "\x0a\0\0\1", 4);
	value_of("absent", VALUE_NULL);
}

static void test_short_data_gives_null_fields_and_no_text(void **state)
{
	(void)state;
	load("\"%s\", __get_str(path)");
	for (size_t size = 0; size < raw.size; size++) {
		struct bytes cut = { data, size };

		assert_int_equal(tracepoint_value(tracepoint_field_find(format, "path"), cut).type,
				 VALUE_NULL);
		assert_null(tracepoint_print(printer, format, cut));
	}
	assert_string_equal(tracepoint_print(printer, format, raw), "/etc");
}

static void test_print_format_that_goes_wrong_costs_only_the_text(void **state)
{
	static const char *const prints[] = {
		"\"%d\", REC->result / REC->args[1]",
		"\"%s\", __print_hex(REC->address, 0x7fffffff)",
		"\"%2000000000d\", REC->result",
		"\"%*d\", REC->why, REC->result",
		"\"%s\", unknown_function(REC->result)",
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(prints); i++) {
		assert_null(load(prints[i]));
		assert_int_equal(value_of("result", VALUE_SIGNED).number, -2);
	}
}

static void test_cut_formats_give_their_whole_fields_or_none(void **state)
{
	char text[sizeof(fields)];

	(void)state;
	for (size_t size = 1; size < sizeof(fields); size += 13) {
		text_copy(text, size + 1, fields);
		assert_null(load_text(text));
		if (tracepoint_field_find(format, "result"))
			assert_int_equal(value_of("result", VALUE_SIGNED).number, -2);
	}
}

/* The library leaks when it gives up on a format, and when a fault leaves it. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
	return "leak:event-parse.c\nleak:trace-seq.c\nleak:libtraceevent\nleak:tep_\n";
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(test_fields_of_a_32_bit_kernel, unload),
		cmocka_unit_test_teardown(test_short_data_gives_null_fields_and_no_text, unload),
		cmocka_unit_test_teardown(test_print_format_that_goes_wrong_costs_only_the_text,
					  unload),
		cmocka_unit_test_teardown(test_cut_formats_give_their_whole_fields_or_none, unload),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

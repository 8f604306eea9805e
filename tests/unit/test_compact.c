/* The small stand-ins of device builds, against the C library that this test is linked with. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#undef fail

int compact_vsnprintf(char *text, size_t size, const char *format, va_list arguments);
void compact_qsort(void *items, size_t count, size_t size, int (*)(const void *, const void *));
void *compact_memmem(const void *text, size_t size, const void *part, size_t part_size);
char *compact_strstr(const char *text, const char *part);
size_t compact_strspn(const char *text, const char *letters);
size_t compact_strcspn(const char *text, const char *letters);
int compact_strcasecmp(const char *a, const char *b);
int compact_strncasecmp(const char *a, const char *b, size_t most);
unsigned long long compact_strtoull(const char *text, char **end, int base);
long long compact_strtoll(const char *text, char **end, int base);
unsigned long compact_strtoul(const char *text, char **end, int base);
long compact_strtol(const char *text, char **end, int base);

char *compact_realpath(const char *path, char *out);

void *compact_malloc(size_t size);
void *compact_calloc(size_t count, size_t item_size);
void *compact_realloc(void *memory, size_t size);
void compact_free(void *memory);

#undef vsnprintf
#undef strstr
#define malloc compact_malloc
#define calloc compact_calloc
#define realloc compact_realloc
#define free compact_free
#define vsnprintf compact_vsnprintf
#define qsort compact_qsort
#define realpath compact_realpath
#define memmem compact_memmem
#define strstr compact_strstr
#define strspn compact_strspn
#define strcspn compact_strcspn
#define strcasecmp compact_strcasecmp
#define strncasecmp compact_strncasecmp
#define strtoull compact_strtoull
#define strtoll compact_strtoll
#define strtoul compact_strtoul
#define strtol compact_strtol
/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "base/compact/allocator.c"
#include "base/compact/format.c"
#include "base/compact/numbers.c"
#include "base/compact/real_path.c"
#include "base/compact/search.c"
#include "base/compact/stat/fractions.c"
/* NOLINTEND(bugprone-suspicious-include) */
#undef realpath
#undef malloc
#undef calloc
#undef realloc
#undef free
#undef vsnprintf
#undef qsort
#undef strstr
#undef strspn
#undef strcspn
#undef strcasecmp
#undef strncasecmp
#undef strtoull
#undef strtoll
#undef strtoul
#undef strtol

static uint64_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005 + 1442695040888963407;
	return *state >> (*state >> 58);
}

static PRINTF_LIKE(2, 3) void check_format(size_t size, const char *format, ...)
{
	char expected[256] = "";
	char found[256] = "";
	va_list arguments;

	va_start(arguments, format);

	int length = vsnprintf(expected, size, format, arguments);

	va_end(arguments);
	va_start(arguments, format);
	assert_int_equal(compact_vsnprintf(found, size, format, arguments), length);
	va_end(arguments);
	assert_memory_equal(found, expected, sizeof(found));
}

static void test_formats_as_the_library_does(void **state)
{
	uint64_t random = 1;

	(void)state;
	for (size_t i = 0; i < 20000; i++) {
		unsigned long long value = next_random(&random) ^ (i & 1 ? 0 : UINT64_MAX);
		double real = (double)(int32_t)value / 1003;

		check_format(i % 256, "%d %u %x %5u %-7d|%c%%", (int)value, (unsigned)value,
			     (unsigned)value, (unsigned)value, (int)value, 'a');
		check_format(256, "%lld %+lld %llu %016llx %zu %05d", (long long)value,
			     (long long)value, value, value, (size_t)value, (int)value);
		check_format(256, "%8s|%-8s|%.*s|%*s|%-*s|%.2s", "ab", "ab", (int)(i % 6), "text",
			     (int)(i % 9), "x", (int)(i % 9), "x", "text");
		check_format(256, "%12.2f %.0f %f", real, real, real);
	}
}

static int compare_words(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(uint64_t));
}

static void test_sorts_as_the_library_does(void **state)
{
	uint64_t random = 2;
	uint64_t expected[300];
	uint64_t found[300];

	(void)state;
	for (size_t count = 0; count <= COUNT_OF(found); count++) {
		for (size_t i = 0; i < count; i++)
			expected[i] = found[i] = next_random(&random) % 500;
		qsort(expected, count, sizeof(uint64_t), compare_words);
		compact_qsort(found, count, sizeof(uint64_t), compare_words);
		assert_int_equal(memcmp(found, expected, count * sizeof(uint64_t)), 0);
	}
}

static int sign_of(int number)
{
	return (number > 0) - (number < 0);
}

static void test_searches_as_the_library_does(void **state)
{
	static const char *const texts[] = { "", "a", "ab", "b", "aab", "abaab", "AB", "a\xe9" };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(texts) * COUNT_OF(texts); i++) {
		const char *a = texts[i / COUNT_OF(texts)], *b = texts[i % COUNT_OF(texts)];

		assert_ptr_equal(compact_strstr(a, b), strstr(a, b));
		assert_int_equal(compact_strspn(a, b), strspn(a, b));
		assert_int_equal(compact_strcspn(a, b), strcspn(a, b));
		assert_int_equal(sign_of(compact_strcasecmp(a, b)), sign_of(strcasecmp(a, b)));
		for (size_t most = 0; most < 4; most++)
			assert_int_equal(sign_of(compact_strncasecmp(a, b, most)),
					 sign_of(strncasecmp(a, b, most)));
	}
}

#define CHECK_SCAN(function, text, base)                                                           \
	do {                                                                                       \
		char *expected_end, *end;                                                          \
		errno = 0;                                                                         \
		uint64_t expected = (uint64_t)function(text, &expected_end, base);                 \
		bool out_of_range = errno == ERANGE;                                               \
		errno = 0;                                                                         \
		assert_int_equal(compact_##function(text, &end, base), expected);                  \
		assert_int_equal(errno == ERANGE, out_of_range);                                   \
		assert_ptr_equal(end, expected_end);                                               \
	} while (0)

static void test_reads_numbers_as_the_library_does(void **state)
{
	static const char *const starts[] = { "", " \t\n", "-", "+", " -", "- ", "+-" };
	static const char *const bodies[] = {
		"",
		"0",
		"0x",
		"0xg",
		"0X1fG",
		"0778",
		"19a",
		"zZ{",
		"1@",
		"1`",
		"1\xe9",
		"9223372036854775807",
		"9223372036854775808",
		"9223372036854775809",
		"18446744073709551615",
		"18446744073709551616",
		"0x10000000000000000 1",
		"000000000000000000000000000001",
	};
	static const int bases[] = { 0, 2, 8, 10, 16, 36 };
	char text[64];

	(void)state;
	for (size_t i = 0; i < COUNT_OF(starts) * COUNT_OF(bodies); i++) {
		snprintf(text, sizeof(text), "%s%s", starts[i % COUNT_OF(starts)],
			 bodies[i / COUNT_OF(starts)]);
		for (size_t j = 0; j < COUNT_OF(bases); j++) {
			CHECK_SCAN(strtoull, text, bases[j]);
			CHECK_SCAN(strtoll, text, bases[j]);
			CHECK_SCAN(strtoul, text, bases[j]);
			CHECK_SCAN(strtol, text, bases[j]);
		}
	}
}

static void test_allocates_as_the_library_does(void **state)
{
	struct {
		uint8_t *ours, *theirs;
		size_t size;
	} blocks[64] = { 0 };
	uint64_t seed = 1;

	(void)state;
	for (unsigned step = 0; step < 20000; step++) {
		size_t at = next_random(&seed) % COUNT_OF(blocks), kept = blocks[at].size;
		size_t size = 1 + next_random(&seed) % (16U << step % 12);

		assert_true(!kept || !memcmp(blocks[at].ours, blocks[at].theirs, kept));
		if (step % 5) {
			blocks[at].ours = compact_realloc(blocks[at].ours, size);
			blocks[at].theirs = reallocarray(blocks[at].theirs, size, 1);
		} else {
			compact_free(blocks[at].ours);
			free(blocks[at].theirs);
			blocks[at].ours = compact_calloc(size, 1);
			blocks[at].theirs = calloc(size, 1);
			kept = size;
		}
		assert_int_equal((uintptr_t)blocks[at].ours % _Alignof(max_align_t), 0);
		if (kept < size) {
			memset(blocks[at].ours + kept, (int)step, size - kept);
			memset(blocks[at].theirs + kept, (int)step, size - kept);
		}
		blocks[at].size = size;
	}
	for (size_t at = 0; at < COUNT_OF(blocks); at++)
		free(blocks[at].theirs);
	assert_null(compact_malloc(SIZE_MAX - 8));
	assert_null(compact_calloc(SIZE_MAX / 2, 4));
}

static void test_resolves_paths_as_the_library_does(void **state)
{
	static const char *const paths[] = { "/",
					     "//",
					     ".",
					     "..",
					     "/..",
					     "/proc/self/exe",
					     "/bin/sh",
					     "/proc/self/root/proc/./self/..//self/cwd/",
					     "/proc/self/cwd/../.",
					     "/dev/fd/../status",
					     "/proc/self/exe/..",
					     "/proc/no such file",
					     "..." };
	char ours[PATH_SIZE], theirs[PATH_SIZE];

	(void)state;
	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		if (realpath(paths[i], theirs))
			assert_string_equal(compact_realpath(paths[i], ours), theirs);
		else
			assert_null(compact_realpath(paths[i], ours));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_formats_as_the_library_does),
		cmocka_unit_test(test_sorts_as_the_library_does),
		cmocka_unit_test(test_searches_as_the_library_does),
		cmocka_unit_test(test_reads_numbers_as_the_library_does),
		cmocka_unit_test(test_resolves_paths_as_the_library_does),
		cmocka_unit_test(test_allocates_as_the_library_does),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* link: -Wl,--wrap=clock_gettime */
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "device/modes/boot/markers.h"

#undef fail
#include <cmocka.h>

/* The trace buffer's clock stands at 10 s and the samples' at 12 s, but one reading is late. */
static int readings_before_the_late_one;
static uint64_t marked;

int __wrap_clock_gettime(clockid_t clock, struct timespec *now);
int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
	(void)clock;
	now->tv_sec = 12;
	now->tv_nsec = readings_before_the_late_one-- ? 0 : 30 * MILLISECOND;
	return 0;
}

/* These two stand in for the writer thread's. */
void turn_put_name(struct writer_turn *turn, const struct name_record *name)
{
	(void)turn;
	marked = name->time;
}

struct turn_facts turn_facts(const struct writer_turn *turn)
{
	static const struct writer_totals nothing_written;

	(void)turn;
	return (struct turn_facts){ .totals = &nothing_written };
}

static void make_file(int folder, const char *path, const char *text)
{
	int fd = openat(folder, path, O_WRONLY | O_CREAT, 0600);

	assert_true(file_write_all(fd, text, strlen(text)));
	close(fd);
}

static void test_one_late_reading_of_the_clock_moves_no_initcall(void **state)
{
	static struct markers markers = { .log = -1 };

	char path[] = "/tmp/perflet-tracefs-XXXXXX";
	int tracefs = open(mkdtemp(path), O_DIRECTORY);

	(void)state;
	mkdirat(tracefs, "per_cpu", 0700);
	mkdirat(tracefs, "per_cpu/cpu0", 0700);
	make_file(tracefs, "per_cpu/cpu0/stats", "entries: 1\nnow ts:    10.000000\n");
	make_file(
		tracefs, "trace",
		"  swapper/0-1  [000] .....  5.000000: initcall_start: func=inet_init+0x0/0x288\n");
	for (int late = 0; late < 8; late++) {
		readings_before_the_late_one = late;
		marked = 0;
		markers.trace = tracefs;
		markers_import(&markers, NULL);
		assert_int_equal(marked, 7 * SECOND);
	}
	unlinkat(tracefs, "trace", 0);
	unlinkat(tracefs, "per_cpu/cpu0/stats", 0);
	unlinkat(tracefs, "per_cpu/cpu0", AT_REMOVEDIR);
	unlinkat(tracefs, "per_cpu", AT_REMOVEDIR);
	close(tracefs);
	rmdir(path);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_one_late_reading_of_the_clock_moves_no_initcall),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Feeds event_open() the errors that old, small and locked kernels give. */
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include <cmocka.h>
#undef fail /* base/error.h has its own */

#include "arch/arch.h"
#include "base/text.h"
#include "device/kernel/events/event_steps.h"
#include "device/modes/events.h"

#define LINUX(major, minor) ((major)*100 + (minor))
#define assert_contains(text, part) assert_non_null(strstr(text, part))

static struct kernel {
	int version;
	int paranoid;
	int refusal; /* of everything */
	unsigned most_precise;
	bool no_pmu;
	bool stuck_counter;
	bool no_exclusion;
	bool no_guest_exclusion;
	bool no_pmu_in_config;
	bool full_group;
	bool exact_size;
	bool no_user_state; /* an architecture without CONFIG_HAVE_PERF_REGS */
	unsigned calls;
	struct perf_event_attr asked; /* in the last call */
} kernel;

static struct event_list events = { .catalog = &linked_events };
static struct event_opener opener;
static struct error err;
static char notices[4096];

static bool knows_attribute(const struct perf_event_attr *attr)
{
	const struct {
		bool used;
		int since;
	} features[] = {
		{ attr->read_format & PERF_FORMAT_LOST, LINUX(6, 0) },
		{ attr->inherit && (attr->sample_type & PERF_SAMPLE_READ), LINUX(6, 12) },
		{ attr->build_id, LINUX(5, 12) },
		{ attr->sample_type & PERF_SAMPLE_WEIGHT_STRUCT, LINUX(5, 12) },
		{ attr->text_poke, LINUX(5, 9) },
		{ attr->cgroup, LINUX(5, 7) },
		{ attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX, LINUX(5, 7) },
		{ attr->ksymbol || attr->bpf_event, LINUX(5, 1) },
		{ attr->sample_max_stack, LINUX(4, 8) },
		{ attr->context_switch, LINUX(4, 3) },
		{ attr->use_clockid, LINUX(4, 1) },
	};

	for (size_t i = 0; i < COUNT_OF(features); i++)
		if (features[i].used && kernel.version < features[i].since)
			return false;
	return true;
}

static int check_pmu(const struct perf_event_attr *attr)
{
	if (attr->type != PERF_TYPE_HARDWARE)
		return 0;
	if (kernel.no_pmu || (kernel.no_pmu_in_config && attr->config >> PERF_PMU_TYPE_SHIFT))
		return -ENOENT;
	if (attr->precise_ip > kernel.most_precise)
		return -EOPNOTSUPP;
	if (kernel.no_exclusion && (attr->exclude_kernel || attr->exclude_user || attr->exclude_hv))
		return -EOPNOTSUPP;
	return kernel.no_guest_exclusion && attr->exclude_guest ? -EINVAL : 0;
}

/* The checks come in the kernel's order. */
static int fake_open(struct perf_event_attr *attr, const struct event_place *place)
{
	kernel.calls++;
	kernel.asked = *attr;
	if (kernel.refusal)
		return -kernel.refusal;
	if (kernel.paranoid >= 3)
		return -EACCES;
	if ((kernel.version < LINUX(6, 3) && ((union event_attr *)attr)->words[16]) ||
	    (kernel.exact_size && attr->size > PERF_ATTR_SIZE_VER5)) {
		attr->size = PERF_ATTR_SIZE_VER5;
		return -E2BIG;
	}
	if (!knows_attribute(attr))
		return -EINVAL;
	if (kernel.no_user_state &&
	    (attr->sample_type & (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)))
		return -ENOSYS;
	if (attr->use_clockid && attr->clockid != CLOCK_MONOTONIC &&
	    attr->clockid != CLOCK_MONOTONIC_RAW && attr->type != PERF_TYPE_SOFTWARE)
		return -EINVAL;
	if (!attr->exclude_kernel && kernel.paranoid > 1)
		return -EACCES;
	if (attr->freq && attr->sample_freq > 2000)
		return -EINVAL;
	if (check_pmu(attr))
		return check_pmu(attr);
	if (place->pid == -1 && kernel.paranoid > 0)
		return -EACCES;
	if (place->group_fd >= 0 && kernel.full_group)
		return -EINVAL;

	/* The first bytes of a program, read as a count, are not zero. */
	int fd = open(kernel.stuck_counter ? "/dev/zero" : "/proc/self/exe", O_RDONLY);

	return fd < 0 ? -errno : fd;
}

static int64_t fake_setting(const char *name)
{
	return text_equal(name, "paranoid") ? kernel.paranoid : 2000;
}

static void collect(const char *message)
{
	size_t used = strlen(notices);

	text_format(notices + used, sizeof(notices) - used, "%s|", message);
}

static int reset(void **state)
{
	static const struct notifier notifier = { collect };

	(void)state;
	kernel = (struct kernel){ .version = LINUX(6, 12), .paranoid = -1, .most_precise = 3 };
	opener = (struct event_opener){ &notifier, fake_open, .setting = fake_setting };
	events.count = 0;
	notices[0] = '\0';
	return setenv("PERFLET_SYSFS", "/nonexistent", 1);
}

static struct event_spec *parse(const char *text)
{
	assert_int_equal(event_list_parse(&events, text, NULL, &err), 0);
	return &events.events[events.count - 1];
}

static bool opens_at(struct event_spec *spec, int pid, int group_fd)
{
	int fd = event_open(&opener, spec, &(struct event_place){ pid, 0, group_fd, false }, &err);

	return fd >= 0 && !close(fd);
}

static bool opens(struct event_spec *spec)
{
	return opens_at(spec, 0, -1);
}

static struct event_spec *demanding_event(void)
{
	struct event_spec *spec = parse("cycles/max-stack=20,freq=999/");
	struct perf_event_attr *attr = &spec->attr;

	attr->inherit = attr->build_id = attr->text_poke = attr->cgroup = attr->ksymbol = 1;
	attr->bpf_event = attr->context_switch = attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
	attr->read_format = PERF_FORMAT_LOST | PERF_FORMAT_ID;
	attr->sample_type = PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_BRANCH_STACK;
	attr->branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_HW_INDEX;
	return spec;
}

static void test_each_kernel_loses_only_what_it_lacks(void **state)
{
	static const int versions[] = { 612, 600, 515, 510, 508, 504, 419, 409, 404, 402, 400 };

	for (size_t i = 0; i < COUNT_OF(versions); i++) {
		int version = versions[i];

		reset(state);
		kernel.version = version;

		struct event_spec *spec = demanding_event();
		const struct perf_event_attr *attr = &spec->attr;

		assert_true(opens(spec));
		assert_int_equal(attr->read_format,
				 PERF_FORMAT_ID | (version >= 600 ? PERF_FORMAT_LOST : 0));
		assert_int_equal(attr->build_id, version >= 512);
		assert_int_equal(attr->sample_type & ~(uint64_t)PERF_SAMPLE_BRANCH_STACK,
				 version >= 512 ? PERF_SAMPLE_WEIGHT_STRUCT : PERF_SAMPLE_WEIGHT);
		assert_int_equal(attr->text_poke, version >= 509);
		assert_int_equal(attr->cgroup, version >= 507);
		assert_int_equal(attr->branch_sample_type != PERF_SAMPLE_BRANCH_ANY,
				 version >= 507);
		assert_int_equal(attr->ksymbol, version >= 501);
		assert_int_equal(attr->sample_max_stack, version >= 408 ? 20 : 0);
		assert_int_equal(attr->context_switch, version >= 403);
		assert_int_equal(attr->use_clockid, version >= 401);
		assert_true(attr->inherit && attr->exclude_guest && attr->sample_freq == 999);
		assert_int_equal(notices[0] != '\0', version < 408);
		assert_int_equal(strstr(notices, "context switch") != NULL, version < 403);
		assert_int_equal(strstr(notices, "clock") != NULL, version < 401);
	}
}

static void test_what_a_kernel_lacks_is_found_once(void **state)
{
	(void)state;
	kernel.version = LINUX(4, 4);
	assert_true(opens(demanding_event()));
	kernel.calls = 0;
	notices[0] = '\0';
	assert_true(opens(demanding_event()));
	assert_int_equal(kernel.calls, 1);
	assert_string_equal(notices, "");
}

static void test_a_pmu_that_refuses_guest_exclusion_costs_nothing_else(void **state)
{
	struct event_spec *spec = demanding_event();

	(void)state;
	kernel.no_guest_exclusion = true;
	assert_true(opens(spec));
	assert_true(!spec->attr.exclude_guest && spec->attr.build_id && spec->attr.use_clockid);
	assert_int_equal(opener.missing, 0);
	assert_string_equal(notices, "");
	assert_false(opens(parse("cycles:H")));
}

static void test_attribute_shrinks_unless_its_tail_is_needed(void **state)
{
	struct event_spec *spec = parse("cs");

	(void)state;
	kernel.version = LINUX(4, 4);
	kernel.exact_size = true;
	assert_true(opens(spec));
	assert_int_equal(spec->attr.size, PERF_ATTR_SIZE_VER5);
	assert_false(opens(parse("cs/config3=1/")));
	assert_int_equal(err.number, E2BIG);
	assert_contains(err.text, "6.3");
}

static void test_precision_steps_down(void **state)
{
	for (unsigned most = 0; most <= 3; most++) {
		reset(state);
		kernel.most_precise = most;
		assert_true(opens(parse("cycles:P")));
		assert_int_equal(notices[0] != '\0', most == 0);
		notices[0] = '\0';
		assert_true(opens(parse("cycles:ppp")));
		assert_int_equal(strstr(notices, "precise level") != NULL, most < 3);
		assert_int_equal(events.events[0].attr.precise_ip, most);
		assert_int_equal(events.events[1].attr.precise_ip, most);
		assert_true(events.events[1].attr.exclude_guest);
	}
}

static void test_frequency_comes_down_to_the_limit(void **state)
{
	struct event_spec *spec = parse("cpu-clock/freq=50000/");

	(void)state;
	assert_true(opens(spec));
	assert_int_equal(spec->attr.sample_freq, 2000);
	assert_contains(notices, "2000 Hz");
}

static void test_a_known_rate_turns_a_frequency_into_a_period_for_the_kernel_alone(void **state)
{
	struct event_spec *spec = parse("cycles/freq=1000/");

	(void)state;
	spec->rate = 1500000000;
	assert_true(opens(spec));
	assert_false(kernel.asked.freq);
	assert_in_range(kernel.asked.sample_period, 1500000, 1500001);
	assert_true(spec->attr.freq && spec->attr.sample_freq == 1000);

	spec->attr.sample_freq = 50000;
	assert_true(opens(spec));
	assert_in_range(kernel.asked.sample_period, 750000, 750001);
	assert_contains(notices, "2000 Hz");
}

static void test_monotonic_stands_in_for_a_clock_that_hardware_events_cannot_have(void **state)
{
	struct event_spec *spec = demanding_event();

	(void)state;
	spec->attr.clockid = CLOCK_BOOTTIME;
	opener.only_monotonic = true;
	assert_true(opens(spec));
	assert_true(kernel.asked.use_clockid && kernel.asked.clockid == CLOCK_MONOTONIC);
	assert_int_equal(spec->attr.clockid, CLOCK_BOOTTIME);
	assert_string_equal(notices, "");
}

static void test_paranoid_2_gives_user_code_and_says_so_once(void **state)
{
	static const char *const names[][2] = { { "cpu-clock", "cpu-clock:u" },
						{ "cycles:p", "cycles:pu" },
						{ "cs/period=1/", "cs/period=1/u" },
						{ "cs/name=mine/", "mine:u" },
						{ "faults:u", "faults:u" } };

	(void)state;
	kernel.paranoid = 2;
	kernel.version = LINUX(4, 19);
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		struct event_spec *spec = parse(names[i][0]);

		spec->attr.build_id = 1;
		assert_true(opens(spec) && opens(spec));
		assert_true(spec->attr.exclude_kernel);
		assert_string_equal(spec->name, names[i][1]);
	}
	assert_contains(notices, "perf_event_paranoid is 2");
	assert_string_equal(strchr(notices, '|'), "|");
	assert_false(opens(parse("cycles:k")));
	assert_contains(err.text, "set it to 1");
	assert_false(opens_at(parse("cs"), -1, -1));
	assert_contains(err.text, "set it to 0");
}

static void test_refusals_name_their_remedy_and_change_nothing(void **state)
{
	static const struct {
		int paranoid;
		int refusal;
		const char *remedy;
	} cases[] = { { 3, 0, "paranoid is 3: run as root or with CAP_PERFMON, or set it to 2" },
		      { 4, 0, "paranoid is 4" },
		      { 2, EPERM, "seccomp" },
		      { 2, ENOSYS, "CONFIG_PERF_EVENTS" },
		      { 2, EINVAL, "refuses" },
		      { 2, ESRCH, "" },
		      { 2, ENODEV, "" } };

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		reset(state);
		kernel.paranoid = cases[i].paranoid;
		kernel.refusal = cases[i].refusal;

		struct event_spec *spec = demanding_event();
		struct event_spec before;

		memcpy(&before, spec, sizeof(before));
		assert_false(opens(spec));
		assert_contains(err.text, cases[i].remedy);
		assert_int_equal(err.number, cases[i].refusal ? cases[i].refusal : EACCES);
		assert_memory_equal(spec, &before, sizeof(before));
		assert_int_equal(opener.missing, 0);
	}
}

static void test_descriptor_limit_is_raised(void **state)
{
	struct rlimit limit;

	(void)state;
	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = 0;
	setrlimit(RLIMIT_NOFILE, &limit);
	assert_true(opens(parse("cs")));
}

static void test_pmu_without_modes_counts_all_unless_modes_were_typed(void **state)
{
	struct event_spec *spec = parse("cycles");

	(void)state;
	kernel.no_exclusion = true;
	spec->attr.exclude_kernel = 1;
	assert_true(opens(spec));
	assert_false(spec->attr.exclude_kernel);
	assert_contains(notices, "counts all");
	assert_false(opens(parse("cycles:u")));
	assert_contains(err.text, "cannot tell modes apart");
	kernel.paranoid = 2;
	assert_false(opens(parse("cycles")));
	assert_int_equal(err.number, EOPNOTSUPP); /* and not the EACCES of the last step */
	assert_contains(err.text, "set it to 1");
}

static void test_old_arm_kernel_gets_no_pmu_in_config(void **state)
{
	struct event_spec *spec = parse("instructions/config=0x800000001/");

	(void)state;
	kernel.no_pmu_in_config = true;
	assert_true(opens(spec));
	assert_int_equal(spec->attr.config, PERF_COUNT_HW_INSTRUCTIONS);
}

static void test_inherit_is_never_dropped(void **state)
{
	struct event_spec *spec = parse("cycles:S");

	(void)state;
	kernel.version = LINUX(6, 1);
	spec->attr.inherit = 1;
	spec->attr.sample_type = PERF_SAMPLE_READ;
	assert_false(opens(spec));
	assert_contains(err.text, "6.12");
}

static void test_only_a_weak_group_breaks_up(void **state)
{
	(void)state;
	kernel.full_group = true;
	assert_false(opens_at(parse("{cycles,branches}"), 0, 9));
	assert_contains(err.text, ":W");
	assert_true(opens_at(parse("{cycles,branches}:W"), 0, 9));
	assert_int_equal(events.events[3].leader, 3);
	assert_contains(notices, "stands alone");
}

static void test_cycles_give_way_to_cpu_clock_where_they_do_not_work(void **state)
{

	kernel.stuck_counter = true;
	assert_int_equal(event_list_add_default(&events, &opener, &err), 0);
	assert_string_equal(events.events[0].name, "cpu-clock");
	assert_contains(notices, "never counts");

	reset(state);
	kernel.no_pmu = true;
	parse("cycles:u,instructions");
	event_list_fall_back(&events, 0, &opener);
	assert_string_equal(events.events[0].name, "cpu-clock:u");
	assert_true(opens(&events.events[0]) && events.events[0].attr.exclude_kernel);
	assert_false(opens(&events.events[1]));
	assert_contains(notices, "no cycle counter");
}

static struct event_spec *event_with_dumps(const char *text, uint64_t registers)
{
	struct event_spec *spec = parse(text);

	spec->attr.sample_type =
		PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	spec->attr.sample_regs_user = registers;
	spec->attr.sample_stack_user = 512;
	return spec;
}

static void test_only_frame_pointer_chains_do_without_user_registers(void **state)
{
	(void)state;
	kernel.no_user_state = true;
	assert_true(opens(event_with_dumps("cycles/call-graph=fp/", arch_native->chain_registers)));
	assert_int_equal(events.events[0].attr.sample_type, PERF_SAMPLE_CALLCHAIN);
	assert_false(opens(event_with_dumps("cycles/call-graph=fp/", arch_native->all_registers)));
	assert_false(
		opens(event_with_dumps("cycles/call-graph=dwarf/", arch_native->unwind_registers)));
}

#define TEST(name) cmocka_unit_test_setup(name, reset)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_each_kernel_loses_only_what_it_lacks),
		TEST(test_what_a_kernel_lacks_is_found_once),
		TEST(test_a_pmu_that_refuses_guest_exclusion_costs_nothing_else),
		TEST(test_attribute_shrinks_unless_its_tail_is_needed),
		TEST(test_precision_steps_down),
		TEST(test_only_frame_pointer_chains_do_without_user_registers),
		TEST(test_frequency_comes_down_to_the_limit),
		TEST(test_a_known_rate_turns_a_frequency_into_a_period_for_the_kernel_alone),
		TEST(test_monotonic_stands_in_for_a_clock_that_hardware_events_cannot_have),
		TEST(test_paranoid_2_gives_user_code_and_says_so_once),
		TEST(test_refusals_name_their_remedy_and_change_nothing),
		TEST(test_descriptor_limit_is_raised),
		TEST(test_pmu_without_modes_counts_all_unless_modes_were_typed),
		TEST(test_old_arm_kernel_gets_no_pmu_in_config),
		TEST(test_inherit_is_never_dropped),
		TEST(test_only_a_weak_group_breaks_up),
		TEST(test_cycles_give_way_to_cpu_clock_where_they_do_not_work),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

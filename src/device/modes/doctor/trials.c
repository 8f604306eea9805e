#include "device/modes/doctor/trials.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/arch.h"
#include "base/clock.h"
#include "base/text.h"
#include "device/kernel/bpf/assembler.h"
#include "device/kernel/events/cycles_trial.h"
#include "device/kernel/events/pmu.h"
#include "device/kernel/events/ring.h"
#include "device/kernel/names.h"
#include "device/kernel/procfs.h"
#include "device/kernel/target.h"
#include "device/samplers/ptrace/ptrace_sampler.h"

#define SAMPLING_TIME (100 * MILLISECOND)
#define SMALL_RING (64 * 1024)
#define DEFAULT_RING (512 * 1024)

/* The linker's name for the address at which the start of this program's file is mapped. */
extern const char __executable_start[];

static int open_at(struct trial *trial, struct event_place place)
{
	return event_open(&trial->opener, trial->spec, &place, trial->err);
}

static int open_on_self(struct trial *trial)
{
	return open_at(trial, (struct event_place){ 0, -1, -1, false });
}

static int close_opened(int fd)
{
	return fd < 0 ? -1 : close(fd);
}

int trial_open(struct trial *trial)
{
	return close_opened(open_on_self(trial));
}

/* The event asks for no other records. One of throttling comes first if the kernel allows few. */
static bool ring_has_sample(struct ring *ring)
{
	ring_refresh(ring);
	return !ring_is_empty(ring);
}

/* Maps a ring and, with `wait`, keeps busy in both modes until a sample is in it. */
static int use_ring(struct trial *trial, size_t size, bool wait)
{
	struct ring ring = { .size = size, .fd = open_on_self(trial) };
	int result = 0;

	if (ring.fd < 0)
		return -1;
	if (ring_map(&ring, trial->err) < 0)
		return fail_errno(trial->err, trial->err->number, "cannot map a ring");

	uint64_t spent = 0;

	while (!result && wait && !ring_has_sample(&ring)) {
		uint64_t before = clock_now();

		for (volatile unsigned spin = 0; spin < 200; spin++)
			;
		getppid();
		/* A pause, of this thread or of a virtual machine, is no time spent. */
		spent += min_u64(clock_now() - before, MILLISECOND);
		if (spent > SAMPLING_TIME)
			result =
				fail(trial->err, "%s opens but gives no sample", trial->spec->name);
	}
	ring_close(&ring);
	return result;
}

/* Where there are several kinds of core, only the one that this runs on gives samples. */
int trial_sample(struct trial *trial)
{
	struct event_spec *end = trial->events->events + trial->events->count;
	struct perf_event_attr wanted = trial->spec->attr;

	for (;; trial->spec++) {
		trial->spec->attr.sample_period = trial->spec->every_hit ? 1 : 200000;
		trial->spec->attr.precise_ip = wanted.precise_ip;
		if (!use_ring(trial, SMALL_RING, true))
			return 0;
		if (trial->spec + 1 == end)
			return -1;
	}
}

int trial_sample_stack(struct trial *trial)
{
	struct perf_event_attr *attr = &trial->spec->attr;

	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = arch_native->unwind_registers;
	attr->sample_stack_user = 8192;
	return trial_sample(trial);
}

int trial_cycles(struct trial *trial)
{
	if (trial_sample(trial))
		return -1;
	for (size_t i = 0; i < trial->events->count; i++) {
		const char *failure = cycles_try(&trial->opener, &trial->events->events[i]);

		if (failure)
			return fail(trial->err, "this machine %s", failure);
	}
	return 0;
}

int trial_sample_precisely(struct trial *trial)
{
	bool possible = event_can_be_precise(trial->spec);

	if (possible && trial_sample(trial))
		return -1;
	return possible && trial->spec->attr.precise_ip
		       ? 0
		       : fail(trial->err, "the PMU is not precise");
}

static int open_disabled(struct trial *trial, int cgroup_fd)
{
	trial->spec->attr.disabled = 1;
	return close_opened(open_at(
		trial, (struct event_place){ cgroup_fd, sched_getcpu(), -1, cgroup_fd >= 0 }));
}

int trial_system_wide(struct trial *trial)
{
	return open_disabled(trial, -1);
}

int trial_cgroup(struct trial *trial)
{
	static const struct target_options root = { .cgroup = "/" };
	struct target target;

	if (target_resolve(&target, &root, trial->err))
		return -1;

	int result = open_disabled(trial, target.cgroup_fd);

	close(target.cgroup_fd);
	return result;
}

/* It is retained so that it stays in the file as it is, also where the code around it is packed. */
static __attribute__((noinline, used, retain)) void probed_function(void)
{
	__asm__ volatile("nop");
}

/*
 * perflet defines probes in tracefs. A definition would outlast a crash, so this only opens that
 * file, and tries the probe itself through its PMU (Linux 4.17), where it ends with its descriptor.
 */
static int try_probe(struct trial *trial, const char *pmu, const char *place, uint64_t offset)
{
	int tracefs = event_list_tracefs(trial->events, trial->err);
	int64_t type = pmu_type(pmu);
	uint64_t hits = 0;
	char file[16];

	text_format(file, sizeof(file), "%s_events", pmu);
	if (tracefs < 0)
		return -1;
	if (close_opened(openat(tracefs, file, O_WRONLY | O_APPEND | O_CLOEXEC)))
		return fail_errno(trial->err, errno, "cannot open %s in tracefs", file);
	/* The kernel probes no Thumb code, which ours may be. A kprobe has no offset here. */
	if (type < 0 || offset % 2 || (!offset && arch_native->kprobes_may_panic))
		return 0;
	trial->spec = event_list_add(trial->events, (uint32_t)type, 0, trial->err);
	text_copy(trial->spec->name, sizeof(trial->spec->name), pmu);
	trial->spec->attr.config1 = (uintptr_t)place;
	trial->spec->attr.config2 = offset;

	int fd = open_on_self(trial);

	if (fd < 0)
		return -1;
	probed_function();

	bool hit = read(fd, &hits, sizeof(hits)) > 0 && hits;

	close(fd);
	return hit ? 0 : fail(trial->err, "a %s opens but is never hit", pmu);
}

int trial_kprobe(struct trial *trial)
{
	return try_probe(trial, "kprobe", "vfs_read", 0);
}

int trial_uprobe(struct trial *trial)
{
	return try_probe(trial, "uprobe", "/proc/self/exe",
			 (uintptr_t)probed_function - (uintptr_t)__executable_start);
}

int trial_bpf(struct trial *trial)
{
	struct bpf_insn code[2];
	struct assembler as = ASSEMBLER_OVER(code);

	asm_leave_with(&as, 0);

	int program = asm_load_program(&as, BPF_PROG_TYPE_PERF_EVENT);

	if (program < 0)
		return fail_errno(trial->err, errno, "cannot load a program");

	int fd = open_on_self(trial);
	int result = fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_BPF, program)
			     ? fail_errno(trial->err, errno, "cannot attach a program")
			     : 0;

	close(program);
	return close_opened(fd) ? -1 : result;
}

int trial_trace_unit(struct trial *trial)
{
	for (struct name_reader units = { .next = "intel_pt//u cs_etm//u arm_spe//u intel_bts//u" };
	     names_next(&units);) {
		if (event_list_parse(trial->events, units.spelling, NULL, trial->err))
			continue;
		trial->spec = trial->events->events;
		trial->spec->attr.disabled = 1;
		trial->spec->attr.sample_period = 4096;
		return trial_open(trial);
	}
	return fail(trial->err, "this machine has no trace unit");
}

int trial_kallsyms(struct trial *trial)
{
	struct line_reader symbols;
	const char *line;

	if (!line_reader_open(&symbols, procfs(), "kallsyms"))
		return fail_errno(trial->err, errno, "cannot read /proc/kallsyms");
	while ((line = line_reader_next(&symbols)) && !strstr(line, " T "))
		;

	bool shown = line && line[strspn(line, "0")] != ' ';

	line_reader_close(&symbols);
	return shown ? 0 : fail(trial->err, "/proc/kallsyms hides its addresses");
}

int trial_locked_memory(struct trial *trial)
{
	struct cpu_set online;

	cpu_set_online(&online);
	return use_ring(trial, DEFAULT_RING * floor_power_of_two(cpu_set_count(&online)), false);
}

/* musl has no working sched_setscheduler(). */
int trial_real_time(struct trial *trial)
{
	long policy = syscall(SYS_sched_getscheduler, 0);
	int before = 0;

	syscall(SYS_sched_getparam, 0, &before);
	if (syscall(SYS_sched_setscheduler, 0, SCHED_FIFO, &(int){ 1 }))
		return fail_errno(trial->err, errno, "cannot use SCHED_FIFO");
	syscall(SYS_sched_setscheduler, 0, policy, &before);
	return 0;
}

int trial_ptrace(struct trial *trial)
{
	struct target target = { .kind = TARGET_PROCESSES, .id_count = 1, .ids = { fork() } };

	if (target.ids[0] < 0)
		return fail_errno(trial->err, errno, "cannot start a process");
	while (!target.ids[0])
		pause();

	int result = ptrace_sampler_check(
		&(struct ptrace_setup){ .target = &target, .wishes = &(struct tracer_wishes){ 0 } },
		trial->err);

	/* A security module or a filter may object to no more than this. */
	if (!result && ptrace(PTRACE_SEIZE, target.ids[0], 0, 0) < 0)
		result = fail_errno(trial->err, errno,
				    "cannot attach with ptrace\n"
				    "a seccomp filter or a security module forbids it");
	kill(target.ids[0], SIGKILL);
	waitpid(target.ids[0], NULL, 0);
	return result;
}

int trial_ptrace_attach(struct trial *trial)
{
	int child = fork(), status = 0;

	if (!child)
		_exit(proc_open_memory(getppid()) < 0);
	waitpid(child, &status, 0);
	return status ? fail(trial->err,
			     "this user may trace only a command, and not -p\n"
			     "run as root; under Yama, set kernel.yama.ptrace_scope to 0")
		      : 0;
}

int trial_new_features(struct trial *trial)
{
	struct perf_event_attr *attr = &trial->spec->attr;

	attr->disabled = attr->mmap2 = attr->build_id = attr->text_poke = attr->ksymbol = 1;
	attr->cgroup = attr->context_switch = attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
	attr->sample_max_stack = 1;
	attr->sample_type = PERF_SAMPLE_WEIGHT_STRUCT;
	attr->read_format = PERF_FORMAT_LOST;
	return trial_open(trial);
}

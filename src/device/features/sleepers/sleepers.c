#include "device/features/sleepers/sleepers.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "device/kernel/procfs.h"
#include "device/kernel/tracepoints/traced.h"
#include "device/recorder/drain.h"

#define RAW_SIZE 300

struct sleeper {
	uint64_t time;
	uint32_t pid;
	uint32_t tid;
	uint64_t call[7]; /* its number and arguments */
	uint64_t sp;
	uint64_t pc;
	uint64_t state; /* as sched_switch gives it */
};

/* /proc has the call, the stack pointer and the program counter, and no other register. */
static bool read_sleeper(struct sleeper *sleeper)
{
	struct proc_task task;
	char line[256];
	char *next = line;

	if (!proc_task_read((int)sleeper->tid, &task) || (task.state != 'S' && task.state != 'D') ||
	    !file_read_text(procfs(), proc_path((int)sleeper->tid, "syscall").text, line,
			    sizeof(line)))
		return false;
	sleeper->state = task.state == 'S' ? 1 : 2;
	for (size_t i = 0; i < COUNT_OF(sleeper->call); i++)
		sleeper->call[i] = strtoull(next, &next, 0);
	sleeper->sp = strtoull(next, &next, 0);
	sleeper->pc = strtoull(next, &next, 0);
	return sleeper->pc;
}

static struct bytes read_stack(struct recorder *recorder, const struct sleeper *sleeper,
			       size_t size)
{
	int fd = openat(procfs(), proc_path((int)sleeper->tid, "mem").text, O_RDONLY | O_CLOEXEC);
	ssize_t count = pread(fd, recorder->scratch->bytes, size, (off_t)sleeper->sp);

	close(fd);
	return (struct bytes){ recorder->scratch->bytes, count > 0 ? (size_t)count : 0 };
}

static void put_sample(struct recorder *recorder, const struct event_spec *spec,
		       const struct sleeper *sleeper, bool call)
{
	const struct arch *arch = recorder->arch;
	struct raw_field field = raw_field_find(recorder, spec, call ? " id;" : " prev_state;");
	uint64_t mask = spec->attr.sample_regs_user;
	uint64_t registers[ARCH_MAX_REGISTERS] = { 0 };
	uint32_t raw[RAW_SIZE / sizeof(uint32_t) + 16] = { (uint32_t)spec->attr.config,
							   sleeper->tid };
	struct sample sample = {
		.type = spec->attr.sample_type,
		.misc = PERF_RECORD_MISC_USER,
		.ip = sleeper->pc,
		.pid = sleeper->pid,
		.tid = sleeper->tid,
		.time = sleeper->time,
		.period = 1,
		.raw = { (const uint8_t *)raw, RAW_SIZE },
		.user = { sleeper->sp > UINT32_MAX ? PERF_SAMPLE_REGS_ABI_64
						   : PERF_SAMPLE_REGS_ABI_32,
			  mask, registers },
		.stack_room = spec->attr.sample_stack_user,
		.stack = read_stack(recorder, sleeper, spec->attr.sample_stack_user),
	};

	for (size_t i = 0; field.size <= 8 && i < (call ? COUNT_OF(sleeper->call) : 1); i++)
		memcpy((uint8_t *)raw + field.offset + i * field.size,
		       call ? &sleeper->call[i] : &sleeper->state, field.size);
	registers[count_bits(mask & (bit(arch->sp) - 1))] = sleeper->sp;
	registers[count_bits(mask & (bit(arch->pc) - 1))] = sleeper->pc;
	/* Thousands of these come faster than the writer starts. */
	for (int i = 0; i < 10 && staging_used(&recorder->writer.staging); i++)
		clock_sleep(MILLISECOND);
	drain_offer_sample(recorder, spec->index, &sample);
}

static int describe_thread(void *context, int tid)
{
	struct recorder *recorder = context;
	struct sleeper sleeper = { .time = recorder_time(recorder),
				   .pid = (uint32_t)proc_status_number(tid, "Tgid:"),
				   .tid = (uint32_t)tid };

	if (!read_sleeper(&sleeper))
		return 0;
	for (size_t i = 0; i < recorder->events.count; i++) {
		const struct event_spec *spec = &recorder->events.events[i];
		bool call = text_equal(spec->name, "raw_syscalls:sys_enter");

		if (!(spec->roles & ROLE_SAMPLED) &&
		    (call || text_equal(spec->name, "sched:sched_switch")))
			put_sample(recorder, spec, &sleeper, call);
	}
	drain_rings(recorder);
	return 0;
}

void sleepers_describe(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;

	if ((options->syscalls || options->locks || options->off_cpu) &&
	    (options->target.pids.count || options->target.tids.count))
		target_each_thread(&recorder->target, describe_thread, recorder);
}

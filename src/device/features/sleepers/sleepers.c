#include "device/features/sleepers/sleepers.h"

#include "base/clock.h"
#include "base/text.h"
#include "device/kernel/other_thread.h"
#include "device/kernel/procfs.h"
#include "device/kernel/tracepoints/traced.h"

#define RAW_SIZE 300
#define LONGEST_WAIT (10 * MILLISECOND)

struct sleeper {
	uint64_t time;
	uint32_t pid;
	uint32_t tid;
	struct blocked_thread blocked;
	uint64_t state; /* as sched_switch gives it */
};

struct sleeper_search {
	struct drain *drain;
	uint8_t *dump; /* the feature's state: room for the largest that an event has */
};

static bool read_sleeper(struct sleeper *sleeper)
{
	struct proc_task task;

	if (!proc_task_read((int)sleeper->tid, &task) || (task.state != 'S' && task.state != 'D') ||
	    !other_thread_find((int)sleeper->tid, &sleeper->blocked))
		return false;
	sleeper->state = task.state == 'S' ? 1 : 2;
	return sleeper->blocked.call[0] != UINT64_MAX;
}

static void put_sample(const struct sleeper_search *search, const struct event_spec *spec,
		       const struct sleeper *sleeper, bool call)
{
	const struct event_plan *plan = drain_plan(search->drain);
	const struct arch *arch = plan->arch;
	struct tracefs_field field =
		traced_field(&plan->events, spec, call ? " id;" : " prev_state;");
	uint64_t mask = spec->attr.sample_regs_user;
	uint64_t registers[ARCH_MAX_REGISTERS] = { 0 };
	uint32_t raw[RAW_SIZE / sizeof(uint32_t) + 16] = { (uint32_t)spec->attr.config,
							   sleeper->tid };
	struct sample sample = {
		.type = spec->attr.sample_type,
		.misc = PERF_RECORD_MISC_USER,
		.ip = sleeper->blocked.pc,
		.pid = sleeper->pid,
		.tid = sleeper->tid,
		.time = sleeper->time,
		.period = 1,
		.raw = { (const uint8_t *)raw, RAW_SIZE },
		.user = { sleeper->blocked.sp > UINT32_MAX ? PERF_SAMPLE_REGS_ABI_64
							   : PERF_SAMPLE_REGS_ABI_32,
			  mask, registers },
		.stack_room = spec->attr.sample_stack_user,
		.stack = { search->dump,
			   other_thread_read((int)sleeper->tid, sleeper->blocked.sp, search->dump,
					     spec->attr.sample_stack_user) },
	};

	for (size_t i = 0; field.size <= 8 && field.offset < RAW_SIZE &&
			   i < (call ? COUNT_OF(sleeper->blocked.call) : 1);
	     i++)
		memcpy((uint8_t *)raw + field.offset + i * field.size,
		       call ? &sleeper->blocked.call[i] : &sleeper->state, field.size);
	registers[count_bits(mask & (bit(arch->sp) - 1))] = sleeper->blocked.sp;
	registers[count_bits(mask & (bit(arch->pc) - 1))] = sleeper->blocked.pc;
	/* Thousands of these come faster than the writer starts. */
	if (drain_progress(search->drain).queued)
		drain_wait_for_writer(search->drain, LONGEST_WAIT);
	drain_offer_sample(search->drain, spec->index, &sample);
}

static bool is_of_calls(const struct event_spec *spec)
{
	return text_equal(spec->name, "raw_syscalls:sys_enter");
}

static bool tells_of_sleeps(const struct event_spec *spec)
{
	return !(spec->roles & (ROLE_SAMPLED | ROLE_SCHED)) &&
	       (is_of_calls(spec) || text_equal(spec->name, "sched:sched_switch"));
}

static int describe_thread(void *context, int tid)
{
	const struct sleeper_search *search = context;
	struct drain *drain = search->drain;
	const struct event_list *events = &drain_plan(drain)->events;
	struct sleeper sleeper = { .time = drain_now(drain),
				   .pid = (uint32_t)proc_status_number(tid, "Tgid:"),
				   .tid = (uint32_t)tid };

	if (!read_sleeper(&sleeper))
		return 0;
	for (const struct event_spec *spec = events->events; spec < events->events + events->count;
	     spec++) {
		if (tells_of_sleeps(spec))
			put_sample(search, spec, &sleeper, is_of_calls(spec));
	}
	drain_take_records(drain);
	return drain_has_stopped(drain) ? -1 : 0;
}

/* The events are enabled by now, so no sleep can end unseen. */
static void begin(void *state, struct drain *drain)
{
	target_each_thread(&drain_plan(drain)->target, describe_thread,
			   &(struct sleeper_search){ drain, state });
}

static bool wanted(const void *settings, const struct event_plan *plan)
{
	(void)settings;
	return plan->needs_no_samples && !plan->ptrace &&
	       (plan->options->target.pids.count || plan->options->target.tids.count);
}

static struct feature_memory more_memory(const void *settings, const struct event_plan *plan)
{
	struct feature_memory memory = { 0 };

	(void)settings;
	for (size_t i = 0; i < plan->events.count; i++) {
		const struct event_spec *spec = &plan->events.events[i];

		if (tells_of_sleeps(spec))
			memory.state = max_u64(memory.state, spec->attr.sample_stack_user);
	}
	return memory;
}

PACKED_FEATURE(sleepers, .wanted = wanted) = {
	.more_memory = more_memory,
	.begin = begin,
};

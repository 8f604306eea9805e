/*
 * A tick that finds a thread asleep stands for half of the time to the look before, and half of
 * that to the next. Ticks may favour sleeps, as when the tracer has to wait for the thread's CPU.
 * So the halves also make up for the difference from the time asleep that schedstat shows.
 */
#include "device/features/waits/sleeps.h"

#include "base/text.h"
#include "device/kernel/other_thread.h"
#include "device/samplers/ptrace/tracer.h"

#define DEBT_PARTS 4

#define LOOKS_AFTER_WAKING 4

/* Sweeps may take so many looks in a tick, and so many of them may come at once. */
#define SWEEP_LOOKS 8
#define SWEEP_BURST 4

/* With more threads, reading the mappings for each one's stack would take too long. */
#define FEW_THREADS 8

const bool has_sleep_hooks = true;

enum sleep_phase {
	SLEEP_NONE,
	SLEEP_FOUND, /* and not read yet */
	SLEEP_TOLD,
	SLEEP_UNREADABLE,
};

/* `arrivals` changes whenever the thread runs. Only schedstat gives the rest. */
static struct schedstat read_counts(const struct tracer *tracer, struct traced_task *task)
{
	struct schedstat counts = { 0 };

	if (tracer->has_schedstat)
		weights_read_schedstat(task, &counts);
	else
		counts.arrivals =
			(uint32_t)proc_status_number(task->tid, "voluntary_ctxt_switches:");
	return counts;
}

/* Finds the stacks of all of a process's sleeping threads in one reading of its mappings. */
static void find_stacks(const struct tracer *tracer, struct traced_task *sleeper)
{
	struct blocked_thread blocked;
	struct mmap_record mapping;
	struct line_reader reader;

	sleeper->stack_end = 0;
	FOR_EACH_TASK(task, tracer) {
		if (task->process == sleeper->process && !task->stack_end)
			task->stack_start = other_thread_find(task->tid, &blocked) ? blocked.sp : 0;
	}
	if (!line_reader_open(&reader, procfs(), proc_path(sleeper->tid, "maps").text))
		return;
	for (char *line; (line = line_reader_next(&reader)) && proc_maps_parse(line, &mapping);) {
		FOR_EACH_TASK(task, tracer) {
			if (task->process != sleeper->process || task->stack_end ||
			    task->stack_start - mapping.start >= mapping.size)
				continue;
			task->stack_start = mapping.start;
			task->stack_end = mapping.start + mapping.size;
		}
	}
	line_reader_close(&reader);
}

/* Returns whether the recorder knows the process's code. */
static bool find_mappings(struct tracer *tracer, struct traced_task *task, uint64_t sp)
{
	struct traced_task *process = task->process;

	if (!task_knows_stack(task, sp) && process->thread_count > FEW_THREADS)
		find_stacks(tracer, task);
	if (process->sleep.mapped_tick != tracer->ticks || !task_knows_stack(task, sp))
		mappings_update(tracer, task, sp);
	process->sleep.mapped_tick = tracer->ticks;
	return process->mappings_hash;
}

/* Most of the queue is left to the samples of running threads, which cannot wait. */
static bool wait_for_room(struct tracer *tracer)
{
	const struct staging *queue = &tracer->channel->queue;

	for (unsigned waits = 0;
	     staging_used(queue) > queue->size / 3 ||
	     !staging_has_room(queue, tracer->channel->dump_limit + sizeof(struct capture));
	     waits++) {
		if (!send_wait(tracer, waits))
			return false;
	}
	return true;
}

static const struct perf_event_attr *attr_of(const struct tracer *tracer)
{
	return &tracer->setup.events->events[tracer->setup.wishes->sleep_event].attr;
}

/* Sends the part of a sleep that ends at `until`. `sample` has the state, and any stack's size. */
static void tell(struct tracer *tracer, struct traced_task *task, struct sample *sample,
		 const uint64_t *values, uint64_t until)
{
	struct sleep_account *sleep = &task->sleep;

	send_sample_start(tracer, task, sample);
	sample->identifier = tracer->setup.wishes->sleep_event;
	sample->type = attr_of(tracer)->sample_type;
	sample->ip = sleep->pc;
	sample->user.values = values;
	sample->time -= clock_now() - until;
	sample->period = until - sleep->told_until;
	sleep->told_until = until;
	sleep->balance += (uint32_t)sample->period;
	send_sample(tracer, sample);
}

/* `asleep` is the thread's time asleep by schedstat, from some start, and wraps. */
static void settle_debt(const struct tracer *tracer, struct sleep_account *sleep, uint32_t asleep,
			bool is_first)
{
	int32_t part = is_first ? 0 : (int32_t)(asleep - sleep->balance) / DEBT_PARTS;
	int32_t most = (int32_t)tracer->period;

	/* The rest is forgiven, since schedstat takes a hypervisor's time for sleep too. */
	sleep->correction = part > most ? most : part < -most ? -most : part;
	sleep->balance = asleep - (uint32_t)sleep->correction * DEBT_PARTS;
}

static enum sleep_phase read_sleeper(struct tracer *tracer, struct traced_task *task,
				     const struct proc_task *status)
{
	const struct arch *arch = tracer->setup.arch;
	const struct perf_event_attr *attr = attr_of(tracer);
	struct sleep_account *sleep = &task->sleep;
	struct blocked_thread blocked;
	uint64_t values[4], *value = values;
	struct sample sample = {
		.cpu_reserved = (uint8_t)status->state,
		.user = { status->fields[STAT_STACK_START] > UINT32_MAX ? PERF_SAMPLE_REGS_ABI_64
									: PERF_SAMPLE_REGS_ABI_32,
			  attr->sample_regs_user, NULL },
	};

	if (!wait_for_room(tracer))
		return SLEEP_FOUND;
	if (!other_thread_find(task->tid, &blocked)) {
		struct error why;

		if (!task->was_refused && permission_check(task->tid, &why) < 0)
			looks_refuse(tracer, task, &why);
		return SLEEP_UNREADABLE;
	}
	if (!find_mappings(tracer, task, blocked.sp) || !wait_for_room(tracer))
		return SLEEP_FOUND;
	for (unsigned number = 0; number < ARCH_MAX_REGISTERS; number++) {
		if (sample.user.mask & bit(number))
			*value++ = number == arch->pc ? blocked.pc : blocked.sp;
	}
	if (!sample.user.mask)
		sample.user.abi = 0;
	if (attr->sample_stack_user)
		capture_stack(tracer, task, blocked.sp, &sample);

	uint64_t now = clock_now();
	struct schedstat counts = read_counts(tracer, task);
	bool is_first = !sleep->pc;

	/* If the thread has run meanwhile, the stack may be of no one moment. */
	if (counts.arrivals != sleep->mark)
		return SLEEP_NONE;
	sleep->pc = blocked.pc;
	tell(tracer, task, &sample, values, now);
	if (counts.used)
		settle_debt(tracer, sleep, (uint32_t)(now - counts.used) - counts.waited, is_first);
	return SLEEP_TOLD;
}

/* Ends the thread's last sleep, and begins a new one if it is `asleep`. */
static void see_change(struct tracer *tracer, struct traced_task *task, bool asleep, uint64_t now)
{
	struct sleep_account *sleep = &task->sleep;
	uint64_t known = max_u64(sleep->seen_at, task->process->sleep.quiet_at);
	int64_t share = (int64_t)(now - known) / 2 + sleep->correction;
	uint64_t half = share > 0 ? (uint64_t)share : 0;

	if (sleep->phase == SLEEP_TOLD)
		tell(tracer, task, &(struct sample){ 0 }, NULL,
		     max_u64(min_u64(known + half, now), sleep->told_until));
	if (asleep || sleep->phase != SLEEP_NONE)
		task->looks |= LOOKS_AFTER_WAKING;
	sleep->phase = asleep ? SLEEP_FOUND : SLEEP_NONE;
	if (asleep)
		sleep->told_until = max_u64(sleep->told_until, now - half);
}

static void see_look(struct tracer *tracer, struct traced_task *task,
		     const struct proc_task *status)
{
	const struct traced_task *process = task->process;
	struct sleep_account *sleep = &task->sleep;
	const struct staging *queue = &tracer->channel->queue;
	uint64_t began = tracer->channel->began;
	bool is_last = tracer->channel->phase != TRACER_SAMPLES;

	if ((is_last && !sleep->seen_at) || !task->is_target)
		return;

	bool asleep = status && status->state != 'R' && process->is_chosen && !process->is_held &&
		      !(status->state == 't' && task->is_attached) &&
		      cpu_set_has(&tracer->setup.target->cpus, (unsigned)status->fields[STAT_CPU]);
	uint32_t mark = asleep ? read_counts(tracer, task).arrivals : 0;
	uint64_t now = clock_now();

	if (!sleep->seen_at) {
		/* At a thread that was there before, the first look stands for the time so far. */
		bool is_old = status && status->fields[STAT_START_TIME] <= tracer->started;

		sleep->told_until = is_old ? began : max_u64(began, now - tracer->period / 2);
		sleep->phase = asleep ? SLEEP_FOUND : SLEEP_NONE;
	} else if (!asleep || mark != sleep->mark || sleep->phase == SLEEP_NONE) {
		see_change(tracer, task, asleep, now);
	} else if (is_last && sleep->phase == SLEEP_TOLD &&
		   staging_used(queue) < queue->size / 3 * 2) {
		tell(tracer, task, &(struct sample){ .cpu_reserved = SLEEP_GOES_ON }, NULL, now);
	}
	sleep->seen_at = now;
	sleep->mark = mark;
	if (asleep && sleep->phase == SLEEP_FOUND)
		sleep->phase = (uint8_t)read_sleeper(tracer, task, status);
	if (sleep->phase == SLEEP_FOUND) {
		task->looks |= 2; /* this look takes one */
		tracer->channel->losses[LOSS_RING_FULL] += is_last;
	}
}

/*
 * As long as the threads that are looked at explain the process's CPU time, none of the others has
 * woken. Without schedstat, only a process that has used none at all is known to be quiet.
 */
static bool wants_sweep(struct tracer *tracer, struct traced_task *process)
{
	struct sleep_account *sleep = &process->sleep;
	uint32_t earned = tracer->ticks * SWEEP_LOOKS, cost = process->thread_count;

	if (tracer->channel->phase != TRACER_SAMPLES)
		return false;
	sleep->has_stirred |=
		!sleep->quiet_at ||
		(tracer->has_schedstat ? process->unexplained > 0
				       : sleep->process_used != (uint32_t)process->process_used);
	sleep->process_used = (uint32_t)process->process_used;
	if (!sleep->has_stirred) {
		sleep->quiet_at = clock_now();
		return false;
	}
	if ((int32_t)(sleep->sweeps_paid - earned) < 0)
		sleep->sweeps_paid = earned;
	if (sleep->sweeps_paid - earned > cost * SWEEP_BURST)
		return false;
	sleep->sweeps_paid += cost;
	sleep->has_stirred = false;
	sleep->quiet_at |= 1;
	return true;
}

int sleeps_add_event(struct event_plan *plan, struct error *err)
{
	const struct event_arguments *arguments = &plan->options->events;
	struct event_spec *spec =
		event_list_add(&plan->events, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_BPF_OUTPUT, err);

	if (!spec)
		return -1;
	text_copy(spec->name, sizeof(spec->name), "offcpu-time");
	spec->roles = ROLE_OFF_CPU;
	spec->from_tracer = true;
	spec->call_graph = CALL_GRAPH_DWARF;
	plan->tracer.sleep_event = spec->index;
	/* The clock is then the default event, which comes last and has no text. */
	plan->tracer.only_looks = !arguments->items[arguments->count - 1].text &&
				  !record_options_tune_samples(plan->options);
	plan->tracer.see_look = see_look;
	plan->tracer.wants_sweep = wants_sweep;
	return 0;
}

int sleeps_adjust_event(void *settings, struct event_plan *plan, struct error *err)
{
	const struct arch *arch = plan->arch;

	(void)settings, (void)err;
	if (plan->ptrace)
		plan->events.events[plan->tracer.sleep_event].attr.sample_regs_user &=
			bit(arch->pc) | bit(arch->sp) |
			(arch->partner ? bit(arch->partner->sp) : 0);
	return 0;
}

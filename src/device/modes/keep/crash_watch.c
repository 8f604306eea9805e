#include "device/modes/keep/crash_watch.h"

#include <elf.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/text.h"
#include "device/kernel/procfs.h"
#include "device/kernel/tracepoints/traced.h"

/* From crash_events.brief. */
enum {
	EVENT_BRIEF,
	EVENT_FULL,
	EVENT_EXIT
};

#define CALL_FILTER_WITH(number) "id==" #number
#define CALL_FILTER_OF(number) CALL_FILTER_WITH(number)

#define LOGGED_FAULT "segfault at "

#define BRIEF_DUMP_SIZE 1024
#define FULL_DUMP_SIZE 16384
#define HELD_FAULTS 4
#define KNOWN_ADDRESSES 16

/* Faults in a second that turn the full dumps off. A ring holds 30 of those. */
#define FLOOD 8

/* No architecture's signal frame is smaller, so a handler runs at least so far down the stack. */
#define SIGNAL_FRAME_SIZE 640

/* A stack pointer that is further above the fault's than this is on another stack. */
#define OUTER_FRAMES_SIZE (64 * KIB)

/* A thread may wait so long for a CPU before its handler starts and blocks the signal. */
#define ENTRY_TIME (100 * MILLISECOND)

/* A handler that /proc does not show, as one with SA_NODEFER, counts as over after this. */
#define LONGEST_HANDLER (10 * SECOND)

/* x86's page faults include harmless ones, whose address must not wait for a later crash. */
#define LONGEST_DELIVERY (2 * SECOND)

struct fault_address {
	uint32_t tid;
	uint64_t pc;
	uint64_t address;
	uint64_t time;
};

/* It outlasts the thread's held_fault. */
struct earlier_fault {
	uint32_t tid;
	uint32_t kind; /* made of the signal and its code */
	uint64_t time;
};

/* The last signal that a thread has handled. */
struct held_fault {
	struct sample sample; /* it points into the arrays below; `tid` is 0 for a free entry */
	struct crash_cause cause;
	uint32_t action;  /* sa_flags */
	uint32_t twin;	  /* the event whose sample of this signal has not come yet, or 0 */
	bool is_routine;  /* the thread has just survived one like it */
	uint64_t over_at; /* when the handler was found to be over, or 0 */
	uint64_t sp;
	uint64_t pc;
	uint64_t registers[ARCH_MAX_REGISTERS];
	uint8_t raw[60];
	_Alignas(8) uint8_t dump[FULL_DUMP_SIZE];
};

struct crash_watch {
	uint64_t second_end; /* by clock_now() */
	unsigned faults;     /* in that second */
	bool is_flooded;
	bool has_full_dumps; /* one has come since the last pass */
	struct fault_address addresses[KNOWN_ADDRESSES];
	struct earlier_fault earlier[KNOWN_ADDRESSES];
	struct held_fault held[HELD_FAULTS];
	uint32_t read_tid; /* whose stack is in `overflowed_stack`, from where, and how much */
	uint64_t read_sp;
	size_t read_size;
	_Alignas(8) uint8_t overflowed_stack[CRASH_DUMP_SIZE];
};

const size_t crash_watch_size = sizeof(struct crash_watch);

static bool add_event(struct event_plan *plan, const char *name, const char *fetch,
		      const char *filter)
{
	struct event_list *list = &plan->events;
	size_t first = list->count;
	struct error ignored;

	traced_add(list, name, fetch, ROLE_TRACKING, &ignored);
	for (size_t i = first; i < list->count; i++) {
		list->events[i].roles = ROLE_TRACKING;
		list->events[i].filter = filter;
		list->events[i].call_graph = CALL_GRAPH_NONE;
	}
	return list->count > first;
}

/* The user has not asked for a probe, so it is placed only where it is known to be harmless. */
static bool add_probe(struct event_plan *plan, const char *name, const char *fetch)
{
	uint16_t machine = plan->arch->elf_machine;

	return (machine == EM_X86_64 || machine == EM_386 || machine == EM_ARM ||
		machine == EM_AARCH64) &&
	       add_event(plan, name, fetch, NULL);
}

/*
 * Before Linux 6.16, which added `group_dead`, a thread may have lost its events by the time of the
 * scheduler's tracepoint. One of a system call comes last, since it slows all other calls a little.
 */
static bool add_exit_event(struct event_plan *plan)
{
	struct event_list *list = &plan->events;

	if (add_event(plan, "sched:sched_process_exit", NULL, NULL)) {
		if (traced_field(list, &list->events[list->count - 1], " group_dead;").size)
			return true;
		list->count--;
	}
	return add_probe(plan, "kprobe:do_group_exit", NULL) ||
	       add_event(plan, "syscalls:sys_enter_exit_group", NULL, NULL) ||
	       add_event(plan, "raw_syscalls:sys_enter", NULL, CALL_FILTER_OF(SYS_exit_group));
}

void crash_events_add(struct crash_events *events, struct event_plan *plan, uint32_t fatal)
{
	/* SIGKILL is what a thread gets when another one ends the process. */
	static const char handled[] = "sa_handler>1&&" CRASH_SIGNALS_FILTER "||sig==9";
	struct event_list *list = &plan->events;
	const struct event_spec *spec = &list->events[fatal];
	size_t first = list->count;

	events->fatal = fatal;
	events->signal = traced_field(list, spec, " sig;");
	events->code = traced_field(list, spec, " code;");
	events->action = traced_field(list, spec, " sa_flags;");
	if (!add_event(plan, CRASH_EVENT, NULL, handled) ||
	    !add_event(plan, CRASH_EVENT, NULL, "sa_handler>1&&" CRASH_SIGNALS_FILTER) ||
	    !add_exit_event(plan)) {
		list->count = first;
	} else {
		events->addresses = (uint32_t)list->count;
		/* Few programs are loaded below 4 MiB, and error 21 is a jump into data. */
		if (add_probe(plan, "kprobe:force_sig_fault", "address=$arg3") ||
		    add_event(plan, "exceptions:page_fault_user", NULL,
			      "address<0x400000||error_code==21"))
			events->address =
				traced_field(list, &list->events[events->addresses], " address;");
		if (arch_register_by_name(plan->arch, "bx") &&
		    add_event(plan, "printk:console", NULL, "msg~\"*" LOGGED_FAULT "*\""))
			events->logged = (uint32_t)list->count - 1;
	}
	events->brief = (uint32_t)first;
	events->end = (uint32_t)list->count;
}

void crash_events_adjust(const struct crash_events *events, struct event_plan *plan)
{
	for (uint32_t i = events->brief; i < events->end; i++) {
		struct perf_event_attr *attr = &plan->events.events[i].attr;
		bool is_full = i == events->brief + EVENT_FULL;
		uint32_t fatal_dump = plan->events.events[events->fatal].attr.sample_stack_user;

		attr->sample_type |= PERF_SAMPLE_REGS_USER;
		attr->sample_regs_user = plan->arch->all_registers;
		attr->wakeup_events = is_full || i == events->logged;
		if (i >= events->brief + EVENT_EXIT)
			continue;
		attr->sample_type |= PERF_SAMPLE_STACK_USER;
		attr->sample_stack_user =
			(uint32_t)min_size(is_full ? FULL_DUMP_SIZE : BRIEF_DUMP_SIZE, fatal_dump);
	}
}

static uint64_t register_of(const struct sample *sample, unsigned number)
{
	uint64_t value = 0;

	sample_register(&sample->user, number, &value);
	return value;
}

/* In the first argument of the system call by which the thread exits. */
static uint8_t exit_status(const struct arch *kernel, const struct sample *sample)
{
	const struct arch *own = arch_for_abi(kernel, sample->user.abi);
	const struct arch_register *on_x86 =
		own->word_size == 4 ? arch_register_by_name(own, "bx") : NULL;

	return (uint8_t)register_of(sample, on_x86 ? on_x86->perf : own->arguments[0]);
}

static struct held_fault *find_held(struct crash_watch *watch, uint32_t tid)
{
	for (struct held_fault *held = watch->held; held < watch->held + HELD_FAULTS; held++) {
		if (held->sample.tid == tid && tid)
			return held;
	}
	return NULL;
}

/* Asks /proc. Returns whether the signal is blocked, as it is for as long as its handler runs. */
static bool look_at_handler(struct held_fault *held, const struct drain *drain, bool has_begun)
{
	uint64_t now = drain_now(drain);
	struct proc_task task;

	if (held->over_at)
		return false;
	if ((held->action & SA_NODEFER) || !proc_task_read((int)held->sample.tid, &task)) {
		if (now - held->sample.time > LONGEST_HANDLER)
			held->over_at = now;
	} else {
		if (task.fields[STAT_BLOCKED] >> (held->cause.signal - 1) & 1)
			return true;
		if (has_begun || task.state == 'S' || task.state == 'Z' ||
		    now - held->sample.time > ENTRY_TIME)
			held->over_at = drain_now(drain);
	}
	return false;
}

/* `signal` is what the thread raises at `sample`, or 0 if it exits. */
static bool is_in_handler(struct held_fault *held, const struct drain *drain,
			  const struct sample *sample, int signal)
{
	const struct arch *arch = drain_plan(drain)->arch;
	uint64_t sp = register_of(sample, arch->sp);
	bool is_blocked = look_at_handler(held, drain, true);

	/* A runtime may exit or abort at any depth, so its stack pointer proves nothing. */
	if (signal != held->cause.signal && held->is_routine && !is_blocked)
		return false;
	/* To raise its own signal again, a handler unblocks it or returns. */
	if (held->over_at && (signal != held->cause.signal || held->over_at < sample->time))
		return false;
	if (sample->tid != held->sample.tid || (signal == held->cause.signal && sp == held->sp &&
						register_of(sample, arch->pc) == held->pc))
		return true;
	return sp + SIGNAL_FRAME_SIZE <= held->sp ||
	       ((held->action & SA_ONSTACK) && (is_blocked || sp > held->sp + OUTER_FRAMES_SIZE));
}

/* The fault whose handler has raised the signal, or NULL. */
static struct held_fault *find_raiser(struct crash_watch *watch, const struct drain *drain,
				      const struct sample *sample, const struct crash_cause *raised)
{
	for (struct held_fault *held = watch->held; held < watch->held + HELD_FAULTS; held++) {
		/* What a handler sends with kill() may go to any thread. */
		bool is_meant = raised->code == SI_USER ? held->cause.signal == raised->signal
							: raised->code == SI_TKILL &&
								  held->sample.tid == sample->tid;

		if (held->sample.tid && held->sample.pid == sample->pid && is_meant &&
		    is_in_handler(held, drain, sample, raised->signal))
			return held;
	}
	return NULL;
}

static struct crash_cause read_cause(struct crash_watch *watch, const struct crash_events *events,
				     const struct sample *sample, uint64_t pc)
{
	struct fault_address *known = &watch->addresses[sample->tid % KNOWN_ADDRESSES];
	struct crash_cause cause = {
		.signal = (int32_t)tracefs_field_read(events->signal, 0, sample->raw),
		.code = (int32_t)tracefs_field_read(events->code, 0, sample->raw),
		.address = known->address,
	};

	if (known->tid != sample->tid)
		return cause;
	known->tid = 0;
	if (known->pc == pc && sample->time - known->time < LONGEST_DELIVERY && cause.code > 0 &&
	    cause.code != SI_KERNEL)
		cause.flags = TRIGGER_HAS_ADDRESS;
	return cause;
}

static void read_stack(struct crash_watch *watch, uint32_t tid, uint64_t sp)
{
	watch->read_tid = tid;
	watch->read_sp = sp;
	watch->read_size = crash_read_stack((int)tid, sp, watch->overflowed_stack,
					    sizeof(watch->overflowed_stack));
}

/* Gives a sample without a dump what its stack holds, if the process is still there to be read. */
static void rescue_stack(struct crash_watch *watch, struct sample *sample, uint64_t sp)
{
	if (sample->stack.size)
		return;
	if (watch->read_tid != sample->tid || watch->read_sp != sp)
		read_stack(watch, sample->tid, sp);
	watch->read_tid = 0;
	sample->stack = (struct bytes){ watch->overflowed_stack,
					min_size(watch->read_size, (size_t)sample->stack_room) };
}

/* x86 logs "segfault at ADDRESS ip PC" before it sends the signal, ten times in 5 s at most. */
static void see_logged(struct crash_watch *watch, const struct arch *arch,
		       const struct sample *sample)
{
	uint64_t pc = register_of(sample, arch->pc);
	char *next = memmem(sample->raw.data, sample->raw.size, LOGGED_FAULT, strlen(LOGGED_FAULT));

	read_stack(watch, sample->tid, register_of(sample, arch->sp));
	if (!next)
		return;

	uint64_t address = strtoull(next + strlen(LOGGED_FAULT), &next, 16);

	if (text_after(next, " ip ") && strtoull(next + strlen(" ip "), NULL, 16) == pc)
		watch->addresses[sample->tid % KNOWN_ADDRESSES] =
			(struct fault_address){ sample->tid, pc, address, sample->time };
}

static struct bytes copy_to(void *room, size_t size, struct bytes from)
{
	size = min_size(size, from.size);
	return (struct bytes){ size ? memcpy(room, from.data, size) : room, size };
}

/* An entry that is free goes first, then one whose handler is over, and then the oldest. */
static struct held_fault *take_entry(struct crash_watch *watch)
{
	struct held_fault *oldest = watch->held;

	for (struct held_fault *held = watch->held; held < watch->held + HELD_FAULTS; held++) {
		if (!held->sample.tid || held->over_at)
			return held;
		if (held->sample.time < oldest->sample.time)
			oldest = held;
	}
	return oldest;
}

/* Notes the fault, and returns whether the thread's last one was recent and of the same kind. */
static bool repeats_earlier(struct crash_watch *watch, const struct sample *sample,
			    const struct crash_cause *cause)
{
	struct earlier_fault *slot = &watch->earlier[sample->tid % KNOWN_ADDRESSES];
	struct earlier_fault last = *slot;

	*slot = (struct earlier_fault){ sample->tid,
					(uint32_t)cause->code << 8 | (uint32_t)cause->signal,
					sample->time };
	return last.tid == slot->tid && last.kind == slot->kind &&
	       slot->time - last.time < LONGEST_HANDLER;
}

static void see_handled(struct crash_watch *watch, const struct crash_events *events,
			struct drain *drain, uint32_t event, struct sample *sample)
{
	const struct event_plan *plan = drain_plan(drain);
	uint64_t sp = register_of(sample, plan->arch->sp), pc = register_of(sample, plan->arch->pc);
	struct crash_cause cause = read_cause(watch, events, sample, pc);
	struct held_fault *held = find_held(watch, sample->tid);
	bool is_full = event != events->brief;

	if (cause.signal == SIGKILL) {
		if (held)
			held->sample.tid = 0;
		return;
	}
	watch->faults += !is_full;
	watch->has_full_dumps |= is_full;
	if (held && held->twin == event && held->sp == sp && held->pc == pc &&
	    sample->time - held->sample.time < ENTRY_TIME) {
		held->twin = 0;
		if (!is_full)
			return;
	} else if (cause.code == SI_TKILL && find_raiser(watch, drain, sample, &cause)) {
		return; /* as when a handler calls abort(), which has a handler too */
	} else {
		held = held ? held : take_entry(watch);
		held->twin = is_full ? event - 1 : event + 1;
		held->cause = cause;
		held->is_routine = repeats_earlier(watch, sample, &cause);
	}
	if (is_full)
		rescue_stack(watch, sample, sp);
	held->action = (uint32_t)tracefs_field_read(events->action, 0, sample->raw);
	held->over_at = 0;
	held->sp = sp;
	held->pc = pc;
	held->sample = *sample;
	held->sample.raw = copy_to(held->raw, sizeof(held->raw), sample->raw);
	held->sample.stack = copy_to(held->dump, sizeof(held->dump), sample->stack);

	/* It is to fit the layout of the trigger's event. */
	uint64_t mask = plan->events.events[events->fatal].attr.sample_regs_user;
	uint64_t *value = held->registers;

	held->sample.user = (struct sample_registers){ sample->user.abi, mask, value };
	for (unsigned number = 0; number < ARCH_MAX_REGISTERS; number++) {
		if (mask & bit(number))
			*value++ = register_of(sample, number);
	}
}

/* The handler has ended the process at `sample`, which becomes that of the fault. */
static struct crash_cause take_held(struct held_fault *held, struct sample *sample)
{
	uint64_t time = sample->time;

	*sample = held->sample;
	held->sample.tid = 0;
	held->cause.flags |= TRIGGER_HANDLED;
	held->cause.handler_time = time - sample->time;
	sample->time = time;
	return held->cause;
}

static struct crash_cause see_fatal(struct crash_watch *watch, const struct crash_events *events,
				    const struct drain *drain, struct sample *sample)
{
	const struct arch *arch = drain_plan(drain)->arch;
	uint64_t sp = register_of(sample, arch->sp), pc = register_of(sample, arch->pc);

	rescue_stack(watch, sample, sp); /* at once, since the process is on its way out */

	struct crash_cause cause = read_cause(watch, events, sample, pc);
	struct held_fault *held = find_raiser(watch, drain, sample, &cause);

	if (held)
		return take_held(held, sample);
	if (!(held = find_held(watch, sample->tid)))
		return cause;
	held->sample.tid = 0; /* its exit is no second crash */
	/* SI_KERNEL says that the stack has had no room for the handler. */
	return held->sp == sp && held->pc == pc && cause.code == SI_KERNEL ? held->cause : cause;
}

bool crash_watch_see(struct crash_watch *watch, const struct crash_events *events,
		     struct drain *drain, uint32_t event, struct sample *sample,
		     struct crash_cause *cause)
{
	const struct arch *arch = drain_plan(drain)->arch;
	struct held_fault *held = find_held(watch, sample->tid);

	if (event == events->fatal) {
		*cause = see_fatal(watch, events, drain, sample);
	} else if (event < events->brief || event >= events->end) {
		/* Whatever finds the thread above the fault's frame shows that it has gone on. */
		if (held && !(held->action & SA_ONSTACK) &&
		    register_of(sample, arch->sp) > held->sp)
			held->sample.tid = 0;
		return true;
	} else if (event == events->logged) {
		see_logged(watch, arch, sample);
	} else if (event >= events->addresses) {
		watch->addresses[sample->tid % KNOWN_ADDRESSES] =
			(struct fault_address){ sample->tid, register_of(sample, arch->pc),
						tracefs_field_read(events->address, 0, sample->raw),
						sample->time };
	} else if (event < events->brief + EVENT_EXIT) {
		see_handled(watch, events, drain, event, sample);
	} else if (held) {
		if (exit_status(arch, sample) && is_in_handler(held, drain, sample, 0))
			*cause = take_held(held, sample);
		held->sample.tid = 0;
	}
	return false;
}

static void switch_full_dumps(const struct crash_events *events, struct drain *drain, bool on)
{
	size_t count;
	const struct counter *counters = perf_sampler_counters(drain_perf_sampler(drain), &count);

	for (size_t i = 0; i < count && !drain_has_stopped(drain); i++) {
		if (counters[i].event == events->brief + EVENT_FULL)
			ioctl(counters[i].fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
			      0);
	}
}

void crash_watch_look(struct crash_watch *watch, const struct crash_events *events,
		      struct drain *drain, uint64_t now)
{
	bool floods = watch->faults > FLOOD;

	/* A thread that is made during a switch can inherit the state from before. */
	if (floods && watch->has_full_dumps)
		switch_full_dumps(events, drain, false);
	watch->has_full_dumps = false;
	watch->is_flooded |= floods;
	if (now >= watch->second_end) {
		if (watch->is_flooded && !floods)
			switch_full_dumps(events, drain, true);
		watch->is_flooded = floods;
		watch->faults = 0;
		watch->second_end = now + SECOND;
	}
	/* An exit does not wake this thread, so it looks again after twice the time. */
	for (struct held_fault *held = watch->held; held < watch->held + HELD_FAULTS; held++) {
		if (!held->sample.tid)
			continue;
		look_at_handler(held, drain, false);
		if (!held->over_at && !watch->is_flooded)
			drain_wake_by(drain,
				      now + MILLISECOND + (drain_now(drain) - held->sample.time));
	}
}

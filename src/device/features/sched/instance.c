#include "device/features/sched/instance.h"

#include <errno.h>
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "device/kernel/names.h"
#include "device/kernel/tracepoints/traced.h"

#define NAME_PREFIX "perflet-sched-"
#define USUAL_BUFFER (512 * KIB) /* for each CPU: a second and a half of a 1 kHz loop */
#define LEAST_BUFFER (64 * KIB)

/*
 * Each entry is a tracepoint and its fields. x86 has tracepoints of its own for the interrupts that
 * no driver handles. The entry of its timer's is left out, since it would add to the latency of
 * every wake-up and the expiry of the first timer marks the same moment.
 */
#define TRACEPOINTS                                                                                \
	"sched:sched_switch|prev_state|next_pid|next_prio|prev_prio "                              \
	"sched:sched_waking|pid|target_cpu "                                                       \
	"sched:sched_wakeup_new|pid|target_cpu "                                                   \
	"sched:sched_migrate_task|pid|dest_cpu "                                                   \
	"irq:irq_handler_entry|irq "                                                               \
	"timer:hrtimer_expire_entry|hrtimer|now|function "                                         \
	"irq:irq_handler_exit "                                                                    \
	"irq_vectors:local_timer_exit "                                                            \
	"irq_vectors:call_function_exit "                                                          \
	"irq_vectors:call_function_single_exit "                                                   \
	"irq:softirq_exit|vec "                                                                    \
	"irq_vectors:call_function_entry "                                                         \
	"irq_vectors:call_function_single_entry "                                                  \
	"irq:softirq_entry|vec "                                                                   \
	"timer:hrtimer_start|hrtimer|expires|mode "                                                \
	"syscalls:sys_enter_futex|uaddr|op "                                                       \
	"syscalls:sys_enter_futex_time32|uaddr|op "                                                \
	"syscalls:sys_exit_futex "                                                                 \
	"syscalls:sys_exit_futex_time32"

static const uint8_t kinds[] = {
	TRACED_SWITCH,		TRACED_WAKING,	      TRACED_NEW_THREAD,   TRACED_MIGRATION,
	TRACED_NAMED_IRQ_ENTRY, TRACED_TIMER_EXPIRY,  TRACED_IRQ_EXIT,	   TRACED_IRQ_EXIT,
	TRACED_IRQ_EXIT,	TRACED_IRQ_EXIT,      TRACED_SOFTIRQ_EXIT, TRACED_IRQ_ENTRY,
	TRACED_IRQ_ENTRY,	TRACED_SOFTIRQ_ENTRY, TRACED_TIMER_START,  TRACED_FUTEX_ENTRY,
	TRACED_FUTEX_ENTRY,	TRACED_FUTEX_EXIT,    TRACED_FUTEX_EXIT,
};

_Static_assert(COUNT_OF(kinds) <= MOST_TRACED, "an instance has room for each");

static size_t buffer_size(const struct event_plan *plan)
{
	size_t share =
		(size_t)plan->options->memory / 8 / cpu_set_count(&plan->target.present_cpus);

	return plan->options->memory ? max_size(share, LEAST_BUFFER) : USUAL_BUFFER;
}

int instance_plan(struct event_plan *plan, struct error *err)
{
	for (struct name_reader name = { .next = TRACEPOINTS };
	     names_next(&name) && kinds[name.entry] < TRACED_FIRST_UNSTORED;) {
		enum traced_kind kind = kinds[name.entry];

		if (!strchr(name.spelling, ':'))
			continue;

		struct event_spec *spec =
			traced_add(&plan->events, name.spelling, NULL, ROLE_SCHED, err);

		if (!spec && kind <= TRACED_WAKING)
			return -1;
		if (!spec)
			continue;
		spec->unopened = spec->everywhere = spec->tells_of_other = true;
		if (kind == TRACED_SWITCH || kind >= TRACED_TIMER_EXPIRY)
			spec->attr.sample_type |= PERF_SAMPLE_ADDR;
		if (kind == TRACED_WAKING || kind >= TRACED_TIMER_EXPIRY)
			spec->attr.sample_type |= PERF_SAMPLE_WEIGHT;
	}
	/* The reader holds a page of each CPU's, and the kernel two more. */
	plan->other_rings += (uint64_t)cpu_set_count(&plan->target.present_cpus) *
			     (buffer_size(plan) + 3 * (size_t)getpagesize());
	return 0;
}

struct instance_path {
	char text[48];
};

static struct instance_path own_path(void)
{
	struct instance_path path;

	text_format(path.text, sizeof(path.text), "instances/" NAME_PREFIX "%d", getpid());
	return path;
}

/*
 * The instances of recorders that were killed take no events, but their tracepoints are still on.
 * Returns whether there are instances of another kind.
 */
static bool remove_leftovers(int tracefs)
{
	struct folder_reader folder;
	bool has_others = false;

	if (!folder_reader_open(&folder, tracefs, "instances"))
		return false;
	for (const char *name; (name = folder_reader_next(&folder));) {
		int pid = (int)text_number_after(name, NAME_PREFIX);

		has_others |= !pid;
		if (pid && (pid == getpid() || !task_exists(pid)))
			unlinkat(folder.fd, name, AT_REMOVEDIR);
	}
	folder_reader_close(&folder);
	return has_others;
}

/* Enables a tracepoint, and leaves its name as "SYSTEM/NAME". NULL if the kernel lacks it. */
static struct traced_event *enable(struct instance *instance, const struct event_plan *plan,
				   char *name)
{
	struct traced_event *event = &instance->events[instance->count];
	char path[EVENT_NAME_SIZE];

	*strchr(name, ':') = '/';
	text_format(path, sizeof(path), "events/%s/enable", name);
	if (!file_write_text(instance->folder, path, "1"))
		return NULL;
	text_format(path, sizeof(path), "events/%s/id", name);
	event->id = (uint16_t)file_read_number(plan->events.tracefs, path, 0);
	for (const struct event_spec *spec = plan->events.events;
	     spec < plan->events.events + plan->events.count; spec++) {
		if (spec->unopened && spec->attr.config == event->id)
			event->event = (uint16_t)spec->index;
	}
	padding_find(&event->padding, plan->events.tracefs, name);
	instance->count++;
	return event;
}

static void enable_all(struct instance *instance, const struct event_plan *plan)
{
	struct traced_event *event = NULL;
	char tracepoint[NAME_SPELLING_SIZE], declarator[NAME_SPELLING_SIZE + 2];
	size_t field = 0;

	for (struct name_reader name = { .next = TRACEPOINTS }; names_next(&name);) {
		if (strchr(name.spelling, ':')) {
			strcpy(tracepoint, name.spelling);
			if ((event = enable(instance, plan, tracepoint)))
				event->kind = kinds[name.entry];
			field = 0;
		} else if (event) {
			text_format(declarator, sizeof(declarator), " %s;", name.spelling);
			event->fields[field++] =
				tracefs_event_field(plan->events.tracefs, tracepoint, declarator);
		}
	}
}

void instance_switch(const struct instance *instance, bool on)
{
	file_write_text(instance->folder, "tracing_on", on ? "1" : "0");
}

int instance_open(struct instance *instance, const struct event_plan *plan, struct error *err)
{
	int tracefs = plan->events.tracefs;
	char kibibytes[24];

	instance->folder = instance->guard = -1;
	/* Timers are due on that clock. */
	if (plan->clock.id != CLOCK_MONOTONIC)
		return fail_usage(err, "--sched needs the monotonic clock\n"
				       "leave out -k and any hardware trace");

	bool is_alone =
		!remove_leftovers(tracefs) && !file_read_number(tracefs, "events/enable", 1);

	text_format(kibibytes, sizeof(kibibytes), "%zu", (size_t)(buffer_size(plan) / KIB));
	if (mkdirat(tracefs, own_path().text, 0700) < 0 ||
	    (instance->folder =
		     openat(tracefs, own_path().text, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		return fail_errno(err, errno,
				  "--sched: cannot make an instance in tracefs\n"
				  "run as root");
	instance_switch(instance, false);
	instance->guard = openat(instance->folder, "free_buffer", O_WRONLY | O_CLOEXEC);
	/* An instance takes its options from the top one. */
	file_write_text(instance->folder, "trace_options", "disable_on_free");
	file_write_text(instance->folder, "trace_options", "overwrite");
	/* Saving names slows each switch. Turning it off does so for all who are tracing now. */
	if (is_alone)
		file_write_text(instance->folder, "trace_options", "norecord-cmd");
	if (!file_write_text(instance->folder, "buffer_size_kb", kibibytes) ||
	    !file_write_text(instance->folder, "trace_clock", "mono"))
		return fail_errno(err, errno,
				  "--sched: cannot set up the kernel's trace buffer\n"
				  "lower --memory");
	enable_all(instance, plan);
	if (instance->count < 2 || instance->events[1].kind != TRACED_WAKING)
		return fail(err, "--sched: the kernel refuses the scheduler's tracepoints\n"
				 "see dmesg");
	instance->buffer = trace_buffer_open(instance->folder, 0);
	return 0;
}

void instance_close(struct instance *instance, const struct event_plan *plan)
{
	if (instance->buffer)
		trace_buffer_close(instance->buffer);
	close(instance->guard);
	close(instance->folder);
	unlinkat(plan->events.tracefs, own_path().text, AT_REMOVEDIR);
}

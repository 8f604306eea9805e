#include "device/features/syscalls/syscalls.h"

#include <fcntl.h>
#include <unistd.h>

#include "arch/syscalls.h"
#include "base/text.h"
#include "device/features/syscalls/descriptors.h"
#include "device/features/syscalls/path_events.h"
#include "device/kernel/names.h"
#include "device/kernel/tracepoints/calls.h"

/* A descriptor has to live about this long to be named from /proc. */
#define TICK (20 * MILLISECOND)

/* What a call does to descriptors, in the order of DESCRIPTOR_CALLS. */
enum effect {
	EFFECT_NONE,
	CLOSES_FIRST,
	CLOSES_SECOND,
	CLOSES_MANY,
	CHANGES_FOLDER,
	OPENS,
	DUPLICATES,
	EFFECT_MASK = 7,
};

#define DESCRIPTOR_CALLS                                                                           \
	"close dup2|dup3 close_range chdir|fchdir open|openat|openat2|creat dup|fcntl|fcntl64"
#define LISTED 8
#define NAMED 16 /* in the stream */

struct traced_calls {
	struct call_choice choice;
	uint64_t losses; /* the count when last seen */
	struct descriptors descriptors;
	struct chosen_calls calls;
	struct path_events paths;
};

static bool wanted(const void *settings, const struct event_plan *plan)
{
	(void)plan;
	return ((const struct syscalls_settings *)settings)->patterns;
}

static int prepare(void *settings, struct event_plan *plan, struct error *err)
{
	if (plan->ptrace && wanted(settings, plan))
		return perf_lack_refuse(plan->events.perf_lack, "--syscalls", NEEDS_TRACEPOINTS,
					err);
	plan->needs_no_samples |= wanted(settings, plan);
	return 0;
}

static bool next_pattern(const char **list, char pattern[static 32])
{
	static const char separators[] = ", \t\r\n";
	const char *start = *list + strspn(*list, separators);
	size_t length = strcspn(start, separators);

	text_copy(pattern, min_u64(length + 1, 32), start);
	*list = start + length;
	return length;
}

static unsigned choose(const char *list, const char *name)
{
	bool listed = !*list;
	char pattern[32];

	while (!listed && next_pattern(&list, pattern))
		listed = name_matches(pattern, name);
	return (unsigned)(names_find(DESCRIPTOR_CALLS, name) + 1) | (listed ? LISTED : 0);
}

static struct call_choice choice_of(const struct syscalls_settings *settings)
{
	return (struct call_choice){ ROLE_SYSCALLS, choose, settings->patterns };
}

static int check_pattern(const struct arch *arch, const char *pattern, struct error *err)
{
	struct suggestion suggestion = { .typed = pattern };

	for (; arch; arch = arch->partner) {
		for (struct arch_syscall call = { 0 }; arch_next_syscall(arch, &call);) {
			if (name_matches(pattern, call.name))
				return 0;
			suggestion_offer(&suggestion, call.name);
		}
	}
	error_set(err, 0, true, "unknown system call '%s'\n", pattern);
	error_append(err, suggestion.best[0] ? "did you mean '%s'?" : "name them as in read,open*",
		     suggestion.best);
	return -1;
}

/* The function returns a structure that starts with the path. A stack is of no use here. */
static bool add_path_probe(struct event_plan *plan, const char *name)
{
	struct error ignored;
	struct event_spec *spec = traced_add(&plan->events, name, "path=+0(+0($retval)):string",
					     ROLE_SYSCALLS, &ignored);

	if (spec)
		spec->call_graph = CALL_GRAPH_NONE;
	return spec;
}

/* Either function may have the other inlined. */
static bool add_path_probes(struct event_plan *plan)
{
	add_path_probe(plan, "kprobe:getname_flags%return");
	return add_path_probe(plan, "kprobe:getname%return");
}

static int add_events(void *settings, struct event_plan *plan, struct error *err)
{
	const struct call_choice choice = choice_of(settings);
	char pattern[32];

	for (const char *list = choice.patterns; next_pattern(&list, pattern);) {
		if (check_pattern(plan->arch, pattern, err) < 0)
			return -1;
	}
	if (calls_add_events(&plan->events, plan->arch, &choice, err) < 0)
		return -1;
	/* Entries get stacks if an option asks for them. */
	plan->events.events[plan->events.count - 2].call_graph = plan->options->call_graph.kind;
	if (!plan->tick)
		plan->tick = TICK;
	if (!path_events_add(plan, &choice) && !add_path_probes(plan))
		notify(plan->notifier, "files that are open only briefly get no path\n%s",
		       arch_native->kprobes_may_panic
			       ? "that takes a kprobe, which can make this kernel panic"
			       : "the kernel needs CONFIG_KPROBE_EVENTS");
	if (plan->scrubbed)
		notify(plan->notifier, "--scrub keeps the arguments and paths of system calls");
	return 0;
}

static int start(const struct feature_use *use, struct event_plan *plan, struct drain *drain,
		 struct error *err)
{
	struct traced_calls *syscalls = use->state;

	(void)err;
	syscalls->choice = choice_of(use->settings);
	calls_start(&syscalls->calls, &plan->events, plan->arch, &syscalls->choice);
	path_events_start(&syscalls->paths, drain, syscalls->calls.entry->index + 2);
	return 0;
}

/* Numbers and descriptors are named again at their next use. */
static void describe(void *state, struct drain *drain)
{
	const struct event_plan *plan = drain_plan(drain);
	struct traced_calls *syscalls = state;

	calls_start(&syscalls->calls, &plan->events, plan->arch, &syscalls->choice);
	memset(&syscalls->descriptors, 0, sizeof(syscalls->descriptors));
	if (plan->workload->held)
		descriptors_describe(drain, plan->workload->pid);
}

static void describe_process(void *state, struct drain *drain, int pid)
{
	(void)state;
	descriptors_describe(drain, pid);
}

static bool see_record(void *state, struct drain *drain, const struct perf_event_header *record)
{
	struct traced_calls *syscalls = state;
	struct comm_record comm;

	(void)drain;
	if (record->type == PERF_RECORD_COMM && comm_record_parse(record, &comm) && comm.exec)
		descriptors_close_all(&syscalls->descriptors, comm.pid);
	return true;
}

static void put_name(struct drain *drain, const struct call_sample *call)
{
	const struct name_record name = {
		.kind = NAME_SYSCALL,
		.pid = !(*call->flags & LISTED),
		.key = call->number,
		.size = call->arch->word_size,
		.text = arch_syscall_name(call->arch, call->number),
	};

	*call->flags |= NAMED;
	if (name.text)
		drain_put(drain, name_record_build(drain_buffer(drain), &name));
}

static void follow_descriptors(struct descriptors *descriptors, const struct call_sample *call,
			       const struct sample *sample)
{
	unsigned effect = *call->flags & EFFECT_MASK;

	if (call->exit) {
		if (effect != OPENS || (int)call->words[0] < 0)
			return;
		descriptors_close(descriptors, sample->pid, (uint32_t)call->words[0]);
		descriptors_use(descriptors, sample, call->words[0]);
	} else if (effect == CLOSES_FIRST || effect == CLOSES_SECOND) {
		descriptors_close(descriptors, sample->pid,
				  (uint32_t)call->words[effect == CLOSES_SECOND]);
	} else if (effect == CLOSES_MANY || effect == CHANGES_FOLDER) {
		descriptors_close_all(descriptors, sample->pid);
	} else {
		descriptors_use(descriptors, sample, call->words[0]);
	}
}

static bool see_sample(void *state, struct drain *drain, uint32_t event, struct sample *sample)
{
	struct traced_calls *syscalls = state;
	struct call_sample call;

	if (!calls_read(&syscalls->calls, event, sample, &call))
		return path_events_see(&syscalls->paths, event, sample);
	if (!*call.flags)
		return !*syscalls->choice.patterns || call.number == UINT32_MAX;
	if (!(*call.flags & NAMED))
		put_name(drain, &call);

	uint64_t losses = drain_loss_count(drain);

	/* A close may be among what was lost, so a reader forgets every name, and so does this. */
	if (syscalls->losses != losses)
		memset(&syscalls->descriptors, 0, sizeof(syscalls->descriptors));
	syscalls->losses = losses;
	follow_descriptors(&syscalls->descriptors, &call, sample);
	return true;
}

static void stop(void *state, struct drain *drain)
{
	descriptors_answer(&((struct traced_calls *)state)->descriptors, drain);
}

static void after_drain(void *state, struct drain *drain, uint64_t now)
{
	(void)now;
	stop(state, drain);
}

static void release(const struct feature_use *use, const struct event_plan *plan)
{
	struct traced_calls *syscalls = use->state;

	if (syscalls)
		long_paths_release(&syscalls->paths.long_paths);
	calls_release(&plan->events, ROLE_SYSCALLS);
}

const struct option_spec syscalls_options[] = {
	{ "syscalls", 0, "[=LIST]", option_text, offsetof(struct syscalls_settings, patterns),
	  "trace system calls" },
	{ 0 },
};

PACKED_FEATURE(syscalls, .prepare = prepare, .wanted = wanted) = {
	.add_events = add_events,
	.memory.state = sizeof(struct traced_calls),
	.start = start,
	.describe = describe,
	.describe_process = describe_process,
	.see_record = see_record,
	.see_sample = see_sample,
	.after_drain = after_drain,
	.stop = stop,
	.release = release,
};

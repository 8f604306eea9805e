/* --syscalls: entries and exits, the names of their numbers, and what tells descriptors' paths. */
#include <fcntl.h>
#include <unistd.h>

#include "arch/syscalls.h"
#include "base/text.h"
#include "device/features/syscalls/descriptors.h"
#include "device/features/syscalls/long_paths.h"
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

/* Each of these costs a descriptor for every thread and CPU, so attaching takes the second kind
 * only when they are named. */
#define PATH_CALLS                                                                                 \
	"openat|open|openat2|creat|chdir execve|stat|lstat|newfstatat|statx|access|faccessat|"     \
	"faccessat2|readlink|readlinkat|unlink|unlinkat|mkdir|mkdirat"

struct syscalls {
	uint64_t losses; /* the feed's count when last seen */
	uint32_t own_pid;
	struct descriptors descriptors;
	struct calls calls;
	struct long_paths paths;
};

static bool wanted(const struct recorder *recorder)
{
	return recorder->options->syscalls;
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

static unsigned choose(const struct recorder *recorder, const char *name)
{
	const char *list = recorder->options->syscalls;
	bool listed = !*list;
	char pattern[32];

	while (!listed && next_pattern(&list, pattern))
		listed = name_matches(pattern, name);
	return (unsigned)(names_find(DESCRIPTOR_CALLS, name) + 1) | (listed ? LISTED : 0);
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

/* Newer kernels put a call's strings into its own tracepoint. */
static bool add_path_tracepoints(struct recorder *recorder)
{
	bool attaches = recorder->target.id_count && recorder->target.kind != TARGET_COMMAND &&
			!*recorder->options->syscalls;
	struct error ignored;
	bool works = false;
	char name[64];

	for (struct name_reader call = { .next = PATH_CALLS }; names_next(&call);) {
		if (call.entry && (attaches || !choose(recorder, call.spelling)))
			continue;
		text_format(name, sizeof(name), "syscalls:sys_enter_%s", call.spelling);

		const struct event_spec *spec =
			traced_add(recorder, name, NULL, ROLE_SYSCALLS, &ignored);

		works = works || (spec && raw_field_find(recorder, spec, "_val;").size);
		if (!works) {
			recorder->events.count -= spec != NULL;
			break;
		}
	}
	if (works)
		long_paths_add_events(recorder);
	return works;
}

/* Both return a structure that starts with the path. One may have the other inlined. */
static bool add_path_probes(struct recorder *recorder)
{
	static const char fetch[] = "path=+0(+0($retval)):string";
	struct error ignored;

	traced_add(recorder, "kprobe:getname_flags%return", fetch, ROLE_SYSCALLS, &ignored);
	return traced_add(recorder, "kprobe:getname%return", fetch, ROLE_SYSCALLS, &ignored);
}

static int add_events(struct recorder *recorder, struct error *err)
{
	struct record_options *options = recorder->options;
	char pattern[32];

	for (const char *list = options->syscalls; next_pattern(&list, pattern);) {
		if (check_pattern(recorder->arch, pattern, err) < 0)
			return -1;
	}
	if (calls_add_events(recorder, ROLE_SYSCALLS, choose, !*options->syscalls, err) < 0)
		return -1;
	recorder->events.events[recorder->events.count - 2].call_graph = options->call_graph.kind;
	if (!options->tick)
		options->tick = TICK;
	if (!add_path_tracepoints(recorder) && !add_path_probes(recorder))
		notify(recorder->notifier, "files that are open only briefly get no path\n"
					   "the kernel needs CONFIG_KPROBE_EVENTS");
	return 0;
}

static void describe(struct recorder *recorder, void *state)
{
	struct syscalls *syscalls = state;

	syscalls->own_pid = (uint32_t)getpid();
	calls_start(&syscalls->calls, recorder, ROLE_SYSCALLS, choose);
	if (!syscalls->paths.output)
		long_paths_start(&syscalls->paths, recorder, syscalls->calls.entry->index + 2);
	memset(&syscalls->descriptors, 0, sizeof(syscalls->descriptors));
	if (recorder->workload->held)
		descriptors_describe(recorder, recorder->workload->pid);
}

static void describe_process(struct recorder *recorder, void *state, int pid)
{
	(void)state;
	descriptors_describe(recorder, pid);
}

static bool see_record(struct recorder *recorder, void *state,
		       const struct perf_event_header *record)
{
	struct syscalls *syscalls = state;
	struct comm_record comm;

	(void)recorder;
	if (record->type == PERF_RECORD_COMM && comm_record_parse(record, &comm) && comm.exec)
		descriptors_close_all(&syscalls->descriptors, comm.pid);
	return true;
}

static void put_name(struct recorder *recorder, const struct call *call)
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
		recorder_put(recorder, name_record_build(recorder->buffer, &name));
}

static void follow_descriptors(struct descriptors *descriptors, const struct call *call,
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

static bool see_sample(struct recorder *recorder, void *state, uint32_t event,
		       struct sample *sample)
{
	struct syscalls *syscalls = state;
	struct call call;

	/* Its own calls would make more of them. */
	if (sample->pid == syscalls->own_pid)
		return recorder->events.events[event].roles != ROLE_SYSCALLS;
	if (!calls_read(&syscalls->calls, recorder, event, sample, &call))
		return long_paths_see(&syscalls->paths, event, sample);
	if (!*call.flags)
		return !*recorder->options->syscalls || call.number == UINT32_MAX;
	if (!(*call.flags & NAMED))
		put_name(recorder, &call);
	/* A close may be among what was lost, so a reader forgets every name, and so does this. */
	if (syscalls->losses != recorder->feed.loss_count)
		memset(&syscalls->descriptors, 0, sizeof(syscalls->descriptors));
	syscalls->losses = recorder->feed.loss_count;
	follow_descriptors(&syscalls->descriptors, &call, sample);
	return true;
}

static void stop(struct recorder *recorder, void *state)
{
	descriptors_answer(&((struct syscalls *)state)->descriptors, recorder);
}

static void after_drain(struct recorder *recorder, void *state, uint64_t now, unsigned requests)
{
	(void)now, (void)requests;
	stop(recorder, state);
}

static void release(struct recorder *recorder, void *state)
{
	(void)state;
	calls_release(recorder, ROLE_SYSCALLS);
}

const struct feature syscalls_feature = {
	.wanted = wanted,
	.add_events = add_events,
	.state_size = sizeof(struct syscalls),
	.describe = describe,
	.describe_process = describe_process,
	.see_record = see_record,
	.see_sample = see_sample,
	.after_drain = after_drain,
	.stop = stop,
	.release = release,
};

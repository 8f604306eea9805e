#include "device/features/syscalls/path_events.h"

#include "base/text.h"
#include "device/kernel/attach.h"
#include "device/kernel/names.h"

#define PREFIX "syscalls:sys_enter_"

/* Those of the first group name descriptors, so every recording needs them. */
#define PATH_CALLS                                                                                 \
	"openat|open|openat2|creat|chdir execve|execveat|newfstatat|statx|statfs|access|"          \
	"faccessat|faccessat2|readlink|readlinkat|unlink|unlinkat|mkdir|mkdirat|rmdir|rename|"     \
	"renameat|renameat2|link|linkat|symlink|symlinkat|chmod|fchmodat|fchmodat2|chown|lchown|"  \
	"fchownat|truncate|utime|utimes|futimesat|utimensat|mknod|mknodat|getxattr|lgetxattr|"     \
	"setxattr|lsetxattr|listxattr|llistxattr|removexattr|lremovexattr|inotify_add_watch|"      \
	"chroot"

/*
 * Each tracepoint costs a descriptor for every thread and CPU. A running target with more such
 * pairs than this gets the second group only where it is named.
 */
#define MOST_PAIRS 128

static bool is_large(const struct target *target)
{
	size_t threads =
		target->expected_threads + attach_count_threads(&(struct attacher){ 0 }, target);

	return target_is_attached(target) && threads * cpu_set_count(&target->cpus) > MOST_PAIRS;
}

bool path_events_add(struct event_plan *plan, const struct call_choice *choice)
{
	bool only_opening = !*choice->patterns && is_large(&plan->target);
	size_t first = plan->events.count;
	struct error ignored;
	char name[64];

	for (struct name_reader call = { .next = PATH_CALLS }; names_next(&call);) {
		if (call.entry &&
		    (only_opening || !choice->choose(choice->patterns, call.spelling)))
			continue;
		text_format(name, sizeof(name), PREFIX "%s", call.spelling);

		const struct event_spec *spec =
			traced_add(&plan->events, name, NULL, choice->role, &ignored);

		if (spec && !traced_field(&plan->events, spec, "_val;").size)
			plan->events.count--;
		if (plan->events.count == first)
			return false;
	}
	if (only_opening)
		notify(plan->notifier, "to save descriptors, only calls that open get paths\n"
				       "name others, as in --syscalls=rename*");
	long_paths_add_events(plan);
	return true;
}

static struct path_event find_fields(const struct event_list *list, const struct event_spec *spec)
{
	uint32_t word = arch_kernel_word_size();
	uint32_t after_number = traced_field(list, spec, "_nr;").offset + sizeof(int);
	struct tracefs_field first = { (uint32_t)align_up(after_number, word), word };
	struct tracefs_field second = traced_field(list, spec, " newname;");

	/* The first path is the first argument, or follows a descriptor there. */
	if (traced_field(list, spec, "fd;").offset == first.offset)
		first.offset += first.size;
	return (struct path_event){ { first, second }, traced_field(list, spec, "_val;") };
}

void path_events_start(struct path_events *paths, const struct drain *drain, uint32_t first)
{
	const struct event_list *list = &drain_plan(drain)->events;

	paths->first = first;
	while (text_after(list->events[first + paths->count].name, PREFIX))
		paths->count++;
	long_paths_start(&paths->long_paths, drain, first + paths->count);
	for (uint32_t i = 0; i < paths->count; i++) {
		const struct event_spec *spec = &list->events[first + i];

		paths->events[i] = find_fields(list, spec);
		long_paths_watch(&paths->long_paths, spec, paths->events[i].pointers);
	}
}

/*
 * A string's word has its offset and, above that, its size. The paths come first. What follows them
 * is left out, since it can be anything: of listxattr(), the buffer as the program has left it.
 */
static void rewrite(struct path_events *paths, const struct path_event *event,
		    struct sample *sample)
{
	struct bytes raw = sample->raw;
	uint32_t size = (uint8_t)tracefs_field_read(event->strings, 0, raw);

	if (size <= event->strings.offset || size > raw.size)
		return;
	memset(paths->raw, 0, size);
	memcpy(paths->raw, raw.data, event->strings.offset);
	for (unsigned i = 0; i < MOST_CALL_PATHS && event->pointers[i].size; i++) {
		uint32_t word = (uint32_t)tracefs_field_read(event->strings, i, raw);
		struct bytes path = { raw.data + (uint16_t)word, word >> 16 };

		if ((uint16_t)word + path.size > raw.size || path.size > PATH_SIZE)
			continue;
		long_paths_complete(&paths->long_paths, sample->tid,
				    tracefs_field_read(event->pointers[i], 0, raw), &path);
		word = size | (uint32_t)path.size << 16;
		memcpy(paths->raw + event->strings.offset + i * sizeof(word), &word, sizeof(word));
		memcpy(paths->raw + size, path.data, path.size);
		size += (uint32_t)path.size;
	}
	memset(paths->raw + size, 0, 8);
	sample->raw = (struct bytes){ paths->raw, align_up(size + 4, 8) - 4 };
}

bool path_events_see(struct path_events *paths, uint32_t event, struct sample *sample)
{
	if (event - paths->first >= paths->count)
		return long_paths_see(&paths->long_paths, event, sample);
	rewrite(paths, &paths->events[event - paths->first], sample);
	long_paths_forget(&paths->long_paths, sample->tid);
	return true;
}

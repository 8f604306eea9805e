#include "device/modes/keep/in_kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/heap.h"
#include "base/text.h"
#include "device/features/events/events.h"
#include "device/kernel/tracefs.h"
#include "device/modes/events.h"
#include "device/modes/keep/space.h"

static int parse_events(struct event_list *events, const struct event_arguments *arguments,
			const struct notifier *notifier, struct error *err)
{
	for (size_t i = 0; i < arguments->count; i++) {
		size_t first = events->count;

		if (event_list_parse(events, arguments->items[i].text, notifier, err) < 0)
			return -1;
		for (struct event_spec *spec = events->events + first;
		     spec < events->events + events->count; spec++) {
			if (spec->provider != &tracepoint_provider)
				return fail_usage(err, "%s is no tracepoint\nleave out --kernel",
						  spec->name);
			spec->filter = arguments->items[i].filter;
		}
	}
	collector_set_attributes(events);
	return 0;
}

static int set(int instance, const char *tracepoint, const char *file, const char *value,
	       struct error *err)
{
	char path[EVENT_NAME_SIZE];

	if (tracepoint) {
		text_format(path, sizeof(path), "events/%s/%s", tracepoint, file);
		file = path;
	}
	if (!value || file_write_text(instance, file, value))
		return 0;
	return fail_errno(err, errno, "tracefs refused '%s' for %s", value, file);
}

static int configure(int instance, const struct event_list *events, uint64_t size,
		     struct error *err)
{
	struct cpu_set cpus;
	char kibibytes[24];

	cpu_set_present(&cpus);
	text_format(kibibytes, sizeof(kibibytes), "%u",
		    (unsigned)(size / KIB) / cpu_set_count(&cpus) + 1);
	if (set(instance, NULL, "buffer_size_kb", kibibytes, err) < 0 ||
	    set(instance, NULL, "trace_clock", "mono", err) < 0)
		return -1;
	/* An instance takes its options from the top one. */
	file_write_text(instance, "options/overwrite", "1");
	for (size_t i = 0; i < events->count; i++) {
		const struct event_spec *spec = &events->events[i];

		if (set(instance, spec->tracepoint, "filter", spec->filter, err) < 0 ||
		    set(instance, spec->tracepoint, "enable", "1", err) < 0)
			return -1;
	}
	return 0;
}

static int open_instance(int tracefs, const char *path)
{
	return openat(tracefs, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int start_instance(struct kept *kept, const struct event_list *events, uint64_t size,
			  struct error *err)
{
	char path[KEPT_INSTANCE_SIZE];
	struct error ignored;
	int status = -1;

	text_format(path, sizeof(path), KEPT_INSTANCES "%s-%" PRIu64, kept->name, kept->ring.id);
	kept_put(kept, "instance", "%s\n", path);

	int instance = mkdirat(events->tracefs, path, 0750) < 0
			       ? -1
			       : open_instance(events->tracefs, path);

	if (instance < 0)
		fail_errno(err, errno, "cannot make %s in tracefs\nrun as root", path);
	else if (configure(instance, events, size, err) == 0)
		status = collector_run(kept, instance, COLLECT_FIRST, err);
	close(instance);
	if (status < 0) {
		unlinkat(events->tracefs, path, AT_REMOVEDIR);
		kept_delete(kept, false, &ignored);
	}
	return status;
}

int in_kernel_start(struct keeper *keeper, const struct event_arguments *arguments,
		    struct error *err)
{
	struct event_list *events = HEAP_NEW(struct event_list);
	int status = -1;

	events->catalog = &linked_events;
	keeper->snapshots.buffer = heap_zeroed(1, SNAPSHOT_BUFFER_SIZE);
	if (parse_events(events, arguments, keeper->snapshots.notifier, err) == 0 &&
	    snapshots_rescue(&keeper->snapshots, &keeper->kept, err) == 0 &&
	    kept_create(&keeper->kept, events, keeper->options.size, keeper->snapshots.notifier,
			err) == 0)
		status = start_instance(&keeper->kept, events, keeper->options.size, err);
	event_list_release(events);
	free(events);
	free(keeper->snapshots.buffer);
	return status;
}

int in_kernel_collect(struct kept *kept, enum collection collection, struct error *err)
{
	char path[KEPT_INSTANCE_SIZE];

	if (kept_open_ring(kept, O_RDWR, err) < 0 || kept_lock(kept, true, err) < 0)
		return -1;
	if (!kept_in_kernel(kept, path))
		return 0;

	int tracefs = tracefs_open(err);

	if (tracefs < 0)
		return -1;

	int instance = open_instance(tracefs, path);
	int status = collection == COLLECT_LAST ? set(instance, NULL, "tracing_on", "0", err) : 0;

	if (status == 0)
		status = collector_run(kept, instance, collection, err);
	close(instance);
	if (status == 0 && collection == COLLECT_LAST) {
		space_release_spare(kept->folder);
		if (unlinkat(tracefs, path, AT_REMOVEDIR) < 0)
			status = fail_errno(err, errno, "cannot remove %s in tracefs", path);
		else
			kept_put(kept, "state", "stopped\n");
	}
	close(tracefs);
	return status;
}

/* Tracepoints: SYSTEM:NAME, where either may be a pattern. */
#include <errno.h>

#include "base/file.h"
#include "base/text.h"
#include "device/features/events/events.h"
#include "device/kernel/events/provider_generic.h"
#include "device/kernel/names.h"

struct tracepoint_walk {
	int tracefs;
	const char *systems;
	const char *names;
	/* A result below 0 ends the walk. */
	int (*found)(struct tracepoint_walk *walk, const char *system, const char *name);
	void *context;
	struct error *err;
};

static int walk_system(struct tracepoint_walk *walk, const char *system)
{
	struct folder_reader reader;
	char path[EVENT_NAME_SIZE];
	int result = 0;

	if (!name_is_pattern(walk->names))
		return walk->found(walk, system, walk->names);
	text_format(path, sizeof(path), "events/%s", system);
	if (!folder_reader_open(&reader, walk->tracefs, path))
		return 0;
	for (const char *name; result >= 0 && (name = folder_reader_next(&reader));)
		if (name_matches(walk->names, name) && names_find("enable filter", name) < 0)
			result = walk->found(walk, system, name);
	folder_reader_close(&reader);
	return result;
}

static int walk_systems(struct tracepoint_walk *walk)
{
	struct folder_reader reader;
	int result = 0;

	if (!name_is_pattern(walk->systems))
		return walk_system(walk, walk->systems);
	if (!folder_reader_open(&reader, walk->tracefs, "events"))
		return 0;
	/* The "ftrace" system holds the tracers' own records, which perf_event cannot count. */
	for (const char *system; result >= 0 && (system = folder_reader_next(&reader));)
		if (name_matches(walk->systems, system) && !text_equal(system, "ftrace"))
			result = walk_system(walk, system);
	folder_reader_close(&reader);
	return result;
}

static int add_tracepoint(struct tracepoint_walk *walk, const char *system, const char *name)
{
	char path[EVENT_NAME_SIZE];

	text_format(path, sizeof(path), "events/%s/%s/id", system, name);
	errno = 0;

	int64_t id = file_read_number(walk->tracefs, path, -1);

	if (id < 0 && errno == EACCES)
		return fail_errno(walk->err, EACCES, "cannot read %s in tracefs\nrun as root",
				  path);
	if (id < 0)
		return 0;

	struct event_spec *spec =
		event_list_add(walk->context, PERF_TYPE_TRACEPOINT, (uint64_t)id, walk->err);

	if (!spec)
		return -1;
	text_format(spec->name, sizeof(spec->name), "%s:%s", system, name);
	text_format(spec->tracepoint, sizeof(spec->tracepoint), "%s/%s", system, name);
	spec->attr.sample_type = PERF_SAMPLE_RAW;
	spec->every_hit = true;
	return 0;
}

static int tracepoint_parse(const struct event_request *request, struct error *err)
{
	struct event_list *list = request->list;
	size_t first = list->count;
	char text[EVENT_NAME_SIZE];
	char *rest = text;
	uint32_t type;
	uint64_t config;

	text_copy(text, sizeof(text), request->name);

	struct tracepoint_walk walk = { .found = add_tracepoint, .context = list, .err = err };

	walk.systems = strsep(&rest, ":");
	walk.names = strsep(&rest, ":");
	if (!walk.names)
		return 0;
	/* What is left of cycles:x or sched:sched_switch:x is a modifier that does not exist. */
	if (rest || (generic_event_find(text, &type, &config) && type != PERF_TYPE_HW_CACHE))
		return event_fail_modifiers(request->name, err);
	if (list->perf_lack)
		return perf_lack_refuse(list->perf_lack, request->name, NEEDS_TRACEPOINTS, err);
	if ((walk.tracefs = event_list_tracefs(list, err)) < 0) {
		error_prefix(err, "%s", request->name);
		return -1;
	}
	return walk_systems(&walk) < 0 ? -1 : list->count > first;
}

static int visit_tracepoint(struct tracepoint_walk *walk, const char *system, const char *name)
{
	struct event_visitor *visitor = walk->context;
	char text[EVENT_NAME_SIZE];

	text_format(text, sizeof(text), "%s:%s", system, name);
	visitor->visit(visitor, text, "tracepoint");
	return 0;
}

static void tracepoint_list(struct event_visitor *visitor)
{
	struct error err;
	struct tracepoint_walk walk = {
		event_list_tracefs(visitor->list, &err), "*", "*", visit_tracepoint, visitor, &err
	};

	if (walk.tracefs < 0)
		notify(visitor->notifier, "no tracepoints: %s", err.text);
	else
		walk_systems(&walk);
}

const struct event_provider tracepoint_provider = { .parse = tracepoint_parse,
						    .list = tracepoint_list };

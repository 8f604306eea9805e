/* Writes one track of a processed profile. Each table numbers the rows of the next as it goes. */
#include "base/text.h"
#include "host/output/common/by_id.h"
#include "host/output/common/labels.h"
#include "host/output/firefox/profile.h"

#define NONE (-1)
#define RESOURCE_LIBRARY 1

enum marker_phase {
	PHASE_INSTANT,
	PHASE_INTERVAL
};

struct tables {
	struct json *json;
	const struct firefox_profile *profile;
	VECTOR(uint32_t) stacks; /* nodes of the profile's tree, by row */
	uint32_t *stack_rows;	 /* by node: its row plus 1, or 0 */
	struct numbering frames;
	struct numbering functions;
	struct numbering modules;
	struct string_pool strings;
	VECTOR(const char *) files; /* by function */
};

/* Writes a column: `cell` is a statement that writes the value of row `row`. */
#define COLUMN(json, key, count, cell)                                                             \
	do {                                                                                       \
		json_begin_array(json, key);                                                       \
		for (size_t row = 0; row < (count); row++)                                         \
			cell;                                                                      \
		json_end_array(json);                                                              \
	} while (0)

/* The same for a track's samples: `cell` finds each in `sample`. */
#define SAMPLE_COLUMN(json, key, list, cell)                                                       \
	do {                                                                                       \
		struct sample_reader reader = sample_list_read(list);                              \
		struct firefox_sample sample;                                                      \
                                                                                                   \
		COLUMN(json, key, (list)->count, (sample = sample_reader_next(&reader), cell));    \
	} while (0)

static void write_or_null(struct json *json, int64_t value)
{
	if (value == NONE)
		json_null(json, NULL);
	else
		json_signed(json, NULL, value);
}

static void write_constant(struct json *json, const char *key, size_t count, int64_t value)
{
	COLUMN(json, key, count, write_or_null(json, value));
}

static void begin_table(struct json *json, const char *key, size_t count)
{
	json_begin_object(json, key);
	json_unsigned(json, "length", count);
}

static int64_t string_row(struct tables *tables, const char *text)
{
	return text ? (int64_t)string_pool_number(&tables->strings, text) : NONE;
}

/* The format wants each stack after its prefix. */
static int64_t stack_row(struct tables *tables, uint64_t node)
{
	const struct call_node *nodes = tables->profile->stacks.nodes.items;
	uint32_t *rows = tables->stack_rows;
	size_t end = tables->stacks.count;

	for (uint64_t at = node; at != CALL_TREE_ROOT && !rows[at]; at = nodes[at].parent)
		end++;
	VECTOR_RESERVE(&tables->stacks, end);
	for (uint32_t at = (uint32_t)node, row = (uint32_t)end; row > tables->stacks.count;
	     at = nodes[at].parent) {
		rows[at] = row--;
		tables->stacks.items[row] = at;
	}
	tables->stacks.count = end;
	return node == CALL_TREE_ROOT ? NONE : (int64_t)rows[node] - 1;
}

static void write_time(struct tables *tables, const char *key, uint64_t time)
{
	firefox_milliseconds(tables->json, key, time - min_u64(time, tables->profile->start_time));
}

/* The viewer's unit is the sample, so one of its event's mean period weighs 1. */
static void write_weight(struct json *json, const struct periods *periods, uint64_t period)
{
	json_key(json, NULL);
	print_format(json->out, "%.6g",
		     (double)period * (double)periods->count / (double)max_u64(periods->sum, 1));
}

static void write_samples(struct tables *tables, const struct firefox_track *track)
{
	struct json *json = tables->json;
	const struct sample_list *samples = &track->samples;
	struct sample_reader first = sample_list_read(samples);
	const struct periods *periods =
		samples->count ? &tables->profile->periods.items[track->event_number] : NULL;

	begin_table(json, "samples", samples->count);
	SAMPLE_COLUMN(json, "time", samples, write_time(tables, NULL, sample.time));
	SAMPLE_COLUMN(json, "stack", samples, write_or_null(json, stack_row(tables, sample.stack)));
	json_text(json, "weightType", track->waits ? "tracing-ms" : "samples");
	if (track->waits)
		SAMPLE_COLUMN(json, "weight", samples,
			      firefox_milliseconds(json, NULL, sample.duration));
	else if (periods && periods->differ)
		SAMPLE_COLUMN(json, "weight", samples, write_weight(json, periods, sample.period));
	else
		json_null(json, "weight");
	if (!track->waits && sample_reader_next(&first).duration)
		SAMPLE_COLUMN(json, "threadCPUDelta", samples,
			      json_unsigned(json, NULL, sample.duration));
	json_end_object(json);
}

static void write_payload(struct tables *tables, const struct firefox_marker *marker)
{
	struct json *json = tables->json;

	json_begin_object(json, NULL);
	json_text(json, "type", resolved_type_name(marker->type));
	json_text(json, "details", marker->details ? marker->details : "");
	if (marker->stack != CALL_TREE_ROOT) {
		json_begin_object(json, "cause");
		write_time(tables, "time", marker->start);
		json_signed(json, "stack", stack_row(tables, marker->stack));
		json_end_object(json);
	}
	json_end_object(json);
}

static enum category marker_category(const struct firefox_marker *marker)
{
	if (marker->type == RESOLVED_LOCK || marker->type == RESOLVED_OFF_CPU ||
	    marker->type == RESOLVED_DELAY)
		return CATEGORY_WAIT;
	return marker->type == RESOLVED_SYSCALL ? CATEGORY_KERNEL : CATEGORY_OTHER;
}

static void write_markers(struct tables *tables, const struct firefox_track *track)
{
	struct json *json = tables->json;
	const struct firefox_marker *markers = track->markers.items;
	size_t count = track->markers.count;

	begin_table(json, "markers", count);
	COLUMN(json, "name", count, json_signed(json, NULL, string_row(tables, markers[row].name)));
	COLUMN(json, "startTime", count, write_time(tables, NULL, markers[row].start));
	COLUMN(json, "endTime", count, write_time(tables, NULL, markers[row].end));
	COLUMN(json, "phase", count,
	       json_unsigned(json, NULL,
			     markers[row].start < markers[row].end ? PHASE_INTERVAL
								   : PHASE_INSTANT));
	COLUMN(json, "category", count, json_unsigned(json, NULL, marker_category(&markers[row])));
	COLUMN(json, "data", count, write_payload(tables, &markers[row]));
	json_end_object(json);
}

static enum category frame_category(const struct frame *frame)
{
	if (frame->cut)
		return CATEGORY_OTHER;
	return frame->kernel ? CATEGORY_KERNEL : CATEGORY_USER;
}

static const struct call_node *node_at(const struct tables *tables, size_t row)
{
	return &tables->profile->stacks.nodes.items[tables->stacks.items[row]];
}

static const struct frame *frame_of_stack(const struct tables *tables, size_t row)
{
	return tables->profile->frames.items[node_at(tables, row)->key];
}

static void write_stacks(struct tables *tables)
{
	struct json *json = tables->json;
	size_t count = tables->stacks.count;

	begin_table(json, "stackTable", count);
	COLUMN(json, "prefix", count,
	       write_or_null(json, stack_row(tables, node_at(tables, row)->parent)));
	COLUMN(json, "frame", count,
	       json_unsigned(json, NULL,
			     numbering_of(&tables->frames, frame_of_stack(tables, row))));
	COLUMN(json, "category", count,
	       json_unsigned(json, NULL, frame_category(frame_of_stack(tables, row))));
	write_constant(json, "subcategory", count, 0);
	json_end_object(json);
}

static uint32_t function_row(struct tables *tables, const struct frame *frame)
{
	uint32_t row = numbering_of(&tables->functions, frame->function);
	const char **file = BY_ID(&tables->files, row);

	if (!*file)
		*file = frame->file;
	return row;
}

/* The viewer keeps addresses in 32 bits. */
static int64_t address_of(const struct frame *frame)
{
	return frame->mapping && frame->module_address <= INT32_MAX ? (int64_t)frame->module_address
								    : NONE;
}

static void write_frames(struct tables *tables)
{
	struct json *json = tables->json;
	const struct frame *const *frames = (const void *)tables->frames.things.items;
	size_t count = tables->frames.things.count;

	begin_table(json, "frameTable", count);
	COLUMN(json, "func", count, json_unsigned(json, NULL, function_row(tables, frames[row])));
	COLUMN(json, "address", count, json_signed(json, NULL, address_of(frames[row])));
	COLUMN(json, "inlineDepth", count, json_unsigned(json, NULL, frames[row]->inlined));
	COLUMN(json, "category", count, json_unsigned(json, NULL, frame_category(frames[row])));
	COLUMN(json, "line", count,
	       write_or_null(json, frames[row]->line ? (int64_t)frames[row]->line : NONE));
	write_constant(json, "subcategory", count, 0);
	write_constant(json, "innerWindowID", count, 0);
	write_constant(json, "column", count, NONE);
	write_constant(json, "nativeSymbol", count, NONE);
	write_constant(json, "implementation", count, NONE);
	json_end_object(json);
}

static int64_t resource_row(struct tables *tables, const struct module *module)
{
	return module ? (int64_t)numbering_of(&tables->modules, module) : NONE;
}

static void write_functions(struct tables *tables)
{
	struct json *json = tables->json;
	const struct function *const *functions = (const void *)tables->functions.things.items;
	size_t count = tables->functions.things.count;
	struct label_buffer label;

	begin_table(json, "funcTable", count);
	COLUMN(json, "name", count,
	       json_signed(json, NULL, string_row(tables, function_label(functions[row], &label))));
	COLUMN(json, "resource", count,
	       json_signed(json, NULL, resource_row(tables, functions[row]->module)));
	COLUMN(json, "fileName", count,
	       write_or_null(json, string_row(tables, tables->files.items[row])));
	COLUMN(json, "isJS", count, json_bool(json, NULL, false));
	COLUMN(json, "relevantForJS", count, json_bool(json, NULL, false));
	write_constant(json, "lineNumber", count, NONE);
	write_constant(json, "columnNumber", count, NONE);
	json_end_object(json);
}

static void write_resources(struct tables *tables, struct numbering *libraries)
{
	struct json *json = tables->json;
	const void *const *modules = tables->modules.things.items;
	size_t count = tables->modules.things.count;

	begin_table(json, "resourceTable", count);
	COLUMN(json, "lib", count,
	       json_unsigned(json, NULL, numbering_of(libraries, modules[row])));
	COLUMN(json, "name", count,
	       json_signed(json, NULL, string_row(tables, module_label(modules[row]))));
	write_constant(json, "host", count, NONE);
	write_constant(json, "type", count, RESOURCE_LIBRARY);
	json_end_object(json);

	begin_table(json, "nativeSymbols", 0);
	write_constant(json, "libIndex", 0, NONE);
	write_constant(json, "address", 0, NONE);
	write_constant(json, "name", 0, NONE);
	write_constant(json, "functionSize", 0, NONE);
	json_end_object(json);
}

static void write_task_number(struct json *json, const char *key, uint32_t number, uint32_t use)
{
	char text[32];

	if (use > 1)
		text_format(text, sizeof(text), "%d.%u", (int)number, use);
	else
		text_format(text, sizeof(text), "%d", (int)number);
	json_text(json, key, text);
}

static void write_life(struct tables *tables, const struct thread *thread, const char *start_key,
		       const char *end_key)
{
	write_time(tables, start_key, thread ? thread->start_time : 0);
	if (thread && thread->end_time)
		write_time(tables, end_key, thread->end_time);
	else
		json_null(tables->json, end_key);
}

static void write_identity(struct tables *tables, const struct firefox_track *track)
{
	struct json *json = tables->json;
	const struct thread *thread = track->thread;
	const struct thread *process = thread ? thread->process : NULL;
	struct label_buffer label;
	char name[1024];

	text_copy(name, sizeof(name), thread ? thread_label(thread, &label) : "machine");
	if (track->event && tables->profile->several_events)
		text_format(name + strlen(name), sizeof(name) - strlen(name), " (%s)",
			    track->event);
	json_text(json, "name", name);
	json_text(json, "processName", process ? thread_label(process, &label) : "machine");
	json_text(json, "processType", "default");
	json_bool(json, "isMainThread", thread == process && track->first);
	write_task_number(json, "pid", thread ? thread->pid : 0, track->pid_use);
	write_task_number(json, "tid", thread ? thread->tid : 0, track->tid_use);
	write_life(tables, process, "processStartupTime", "processShutdownTime");
	write_life(tables, thread, "registerTime", "unregisterTime");
	write_constant(json, "pausedRanges", 0, NONE);
}

void firefox_write_track(struct json *json, const struct firefox_profile *profile,
			 const struct firefox_track *track, struct firefox_writing *writing)
{
	struct tables tables = { .json = json,
				 .profile = profile,
				 .stack_rows = writing->stack_rows };

	json_begin_object(json, NULL);
	write_identity(&tables, track);
	write_samples(&tables, track);
	write_markers(&tables, track);
	write_stacks(&tables);
	write_frames(&tables);
	write_functions(&tables);
	write_resources(&tables, &writing->libraries);
	COLUMN(json, "stringArray", tables.strings.strings.count,
	       json_text(json, NULL, tables.strings.strings.items[row]));
	json_end_object(json);

	for (size_t row = 0; row < tables.stacks.count; row++)
		tables.stack_rows[tables.stacks.items[row]] = 0;
	free(tables.stacks.items);
	numbering_free(&tables.frames);
	numbering_free(&tables.functions);
	numbering_free(&tables.modules);
	string_pool_free(&tables.strings);
	free(tables.files.items);
}

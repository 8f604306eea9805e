/* `keep list`: what the plain files of each event say, and whether it really runs. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "base/heap.h"
#include "base/json.h"
#include "base/text.h"
#include "cmd/keep/keep.h"

/* `pairs` is words of KEY=NUMBER, or lines of KEY NUMBER. */
static void put_numbers(struct json *json, char *pairs)
{
	for (const char *key; (key = strsep(&pairs, "= ")) && pairs;)
		json_unsigned(json, key, strtoull(strsep(&pairs, " \n"), NULL, 0));
}

static void put_events(const struct kept *kept, struct printer *out, struct json *json)
{
	struct line_reader lines;
	const char *separator = "";

	if (!line_reader_open(&lines, kept->folder, "attr"))
		return;
	for (char *line; (line = line_reader_next(&lines)); separator = ",") {
		const char *name = strsep(&line, "\t");

		if (!json) {
			print_text(out, separator);
			print_untrusted(out, name);
			continue;
		}
		json_begin_object(json, NULL);
		json_text(json, "name", name);
		json_begin_object(json, "attr");
		put_numbers(json, line);
		json_end_object(json);
		json_end_object(json);
	}
	line_reader_close(&lines);
}

static void put_kept(const struct kept *kept, struct printer *out, struct json *json)
{
	char instance[KEPT_INSTANCE_SIZE];
	char counters[256] = "";
	char text[64] = "";
	int64_t id = file_read_number(kept->folder, "id", -1);
	bool in_kernel = kept_in_kernel(kept, instance);
	struct kept_holder holder = kept_holder(kept);
	bool running = in_kernel || holder.exists;

	if (id < 0)
		return;
	file_read_text(kept->folder, "counters", counters, sizeof(counters));
	file_read_text(kept->folder, "state", text, sizeof(text));

	const char *state = in_kernel			  ? "in kernel"
			    : running			  ? KEPT_RUNNING
			    : text_after(text, "stopped") ? "stopped"
							  : "died";

	if (!json) {
		uint64_t dropped = text_number_after(counters, "dropped");

		print_format(out, "%-16s %16" PRId64 "  %-9s %10" PRIu64 "  ", kept->name, id,
			     state, text_number_after(counters, "samples"));
		put_events(kept, out, NULL);
		if (dropped)
			print_format(out, "  (snapshots dropped: %" PRIu64 ")", dropped);
		print_char(out, '\n');
		return;
	}
	json_begin_object(json, NULL);
	json_text(json, "name", kept->name);
	json_unsigned(json, "id", (uint64_t)id);
	json_bool(json, "running", running);
	json_text(json, "state", state);
	if (!in_kernel && holder.pid > 0)
		json_unsigned(json, "pid", (uint64_t)holder.pid);
	put_numbers(json, counters);
	json_begin_array(json, "events");
	put_events(kept, out, json);
	json_end_array(json);
	json_end_object(json);
}

/* Replaces `name` with the next in order. A machine has few, so the folder is read for each. */
static bool step_to_next(char name[KEPT_NAME_LIMIT + 1])
{
	char best[KEPT_NAME_LIMIT + 1] = "";
	struct folder_reader names;

	if (!folder_reader_open(&names, AT_FDCWD, kept_root()))
		return false;
	for (const char *next; (next = folder_reader_next(&names));) {
		if (kept_name_is_valid(next) && strcmp(next, name) > 0 &&
		    (!*best || strcmp(next, best) < 0))
			text_copy(best, sizeof(best), next);
	}
	folder_reader_close(&names);
	memcpy(name, best, sizeof(best));
	return *name;
}

int keep_list(bool as_json, struct error *err)
{
	char name[KEPT_NAME_LIMIT + 1] = "";
	struct printer out;
	struct json json = { .out = &out };
	struct kept kept;

	if (access(kept_root(), R_OK) < 0 && errno != ENOENT)
		return fail_errno(err, errno, "cannot list %s", kept_root());
	printer_start(&out, STDOUT_FILENO);
	if (as_json)
		json_begin_array(&json, NULL);
	else
		print_format(&out, "%-16s %16s  %-9s %10s  EVENTS\n", "NAME", "ID", "STATE",
			     "SAMPLES");
	while (step_to_next(name)) {
		if (kept_open(&kept, name, err) == 0)
			put_kept(&kept, &out, as_json ? &json : NULL);
		kept_close(&kept);
	}
	if (as_json) {
		json_end_array(&json);
		json_end_line(&json);
	}
	return printer_finish(&out, err);
}

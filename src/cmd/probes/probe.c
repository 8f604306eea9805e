#include "cmd/probes/probe.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/json.h"
#include "base/text.h"
#include "cmd/command.h"
#include "device/features/probes/cache_edit.h"
#include "device/features/probes/function_sites.h"

#define DEEPEST_FOLDER 32

struct probe_settings {
	bool as_json;
	struct text_list debug_folders;
};

static int fail_on_device(struct error *err)
{
	return fail(err, "this is a device build, which reads no DWARF\n"
			 "run this on a host, with a full build, and copy the result");
}

/* Within a folder, it passes over symbolic links and whatever has no probes. */
static int scan_path(const char *path, unsigned depth, struct error *err)
{
	struct folder_reader folder;
	struct binary binary;
	struct stat status;
	int result = 0;

	if (depth > DEEPEST_FOLDER || (depth && (lstat(path, &status) || S_ISLNK(status.st_mode))))
		return 0;
	if (folder_reader_open(&folder, AT_FDCWD, path)) {
		char inner[PATH_SIZE];

		for (const char *name; !result && (name = folder_reader_next(&folder));) {
			if (text_format(inner, sizeof(inner), "%s/%s", path, name))
				result = scan_path(inner, depth + 1, err);
		}
		folder_reader_close(&folder);
		return result;
	}
	if (binary_open(&binary, path, err))
		return depth ? 0 : -1;
	result = cache_scan(&binary, &command_notifier, err);
	if (result > 0 || (!result && !depth))
		notify(&command_notifier, "%s: %d SDT site%s", binary.path, result,
		       result == 1 ? "" : "s");
	binary_close(&binary);
	return result < 0 ? -1 : 0;
}

static int scan(char *const *paths, struct error *err)
{
	int status = STATUS_DONE;

	for (; *paths; paths++) {
		if (scan_path(*paths, 0, err))
			status = command_fail_with(err, STATUS_FAILED);
	}
	return status;
}

static int find_sites(const struct probe_settings *settings, const struct binary *binary,
		      const struct user_entry *entry, struct site_list *sites, struct error *err)
{
	const struct probe_site model = { .name = entry->name, .fetches = entry->values };

	if (probe_sites_from_source)
		return probe_sites_from_source(binary, entry, &settings->debug_folders, sites, err);
	return entry->needs_source ? fail_on_device(err)
				   : function_sites_add(sites, binary, &model, entry->place,
							&command_notifier, err);
}

/* The definition may come as one word or as several. */
static int add(const struct probe_settings *settings, struct binary *binary, char *const *words,
	       struct error *err)
{
	char definition[SITE_TEXT_SIZE] = "";
	struct site_list sites = { 0 };
	struct user_entry entry;

	for (size_t used = 0; *words; used = strlen(definition))
		text_format(definition + used, sizeof(definition) - used, "%s ", *words++);

	bool failure = user_entry_parse(definition, &entry, err) ||
		       find_sites(settings, binary, &entry, &sites, err);

	FOR_EACH_SITE(site, &sites)
		failure = failure || user_entry_settle(site, binary, err);
	failure = failure || cache_add(binary, &sites, err);
	FOR_EACH_SITE(site, &sites) {
		if (!failure)
			notify(&command_notifier, "added probe:%s at %s %s", site->name,
			       site->label, site->fetches);
	}
	site_list_free(&sites);
	return failure ? -1 : 0;
}

static void print_file(struct printer *out, const struct cache_file *file)
{
	print_untrusted(out, file->path);
	print_text(out, " (");
	print_untrusted(out, file->key.text);
	print_text(out, "):\n");
	FOR_EACH_SITE(site, &file->list) {
		char line[2 * SITE_TEXT_SIZE];
		const char *fetches = site->is_sdt ? "" : site->fetches;

		text_format(line, sizeof(line), "%s=%s%s%s", site->name, site->label,
			    *fetches ? " " : "", fetches);
		print_untrusted(out, line);
		print_char(out, '\n');
	}
}

static void print_file_as_json(struct json *json, const struct cache_file *file)
{
	for (size_t i = 0; i < file->list.sites.count; i++) {
		const struct probe_site *first = &file->list.sites.items[i];

		if (!site_list_starts_event(&file->list, i))
			continue;
		json_begin_object(json, NULL);
		json_text(json, "name", first->name);
		json_text(json, "kind", first->is_sdt ? "sdt" : "user");
		json_text(json, "binary", file->path);
		if (!text_after(file->key.text, KEY_WITHOUT_BUILD_ID))
			json_text(json, "build_id", file->key.text);
		json_begin_array(json, "sites");
		FOR_EACH_SITE(site, &file->list) {
			if (site_same_event(site, first))
				json_text(json, NULL, site->label);
		}
		json_end_array(json);
		json_end_object(json);
	}
}

/* `binary` may be NULL. */
static int list(const struct probe_settings *settings, const struct binary *binary,
		struct error *err)
{
	struct build_id_text key = binary ? binary_key(binary) : (struct build_id_text){ "" };
	struct cache_walk walk = { 0 };
	struct printer out;
	struct json json = { .out = &out };
	int cache = cache_open(false, err);

	printer_start(&out, STDOUT_FILENO);
	if (settings->as_json)
		json_begin_array(&json, NULL);
	while (cache_walk_next(&walk, cache, &command_notifier)) {
		if (binary && !text_equal(key.text, walk.file.key.text))
			continue;
		if (settings->as_json)
			print_file_as_json(&json, &walk.file);
		else
			print_file(&out, &walk.file);
	}
	if (settings->as_json) {
		json_end_array(&json);
		json_end_line(&json);
	}
	if (cache >= 0)
		close(cache);
	return printer_finish(&out, err);
}

PACKED_RUN(probe_run)(void *context, const struct operands *operands, struct error *err)
{
	const struct probe_settings *settings = context;
	char **words = operands->words;
	size_t count = operands->count;
	const char *action = count ? words[0] : "";
	bool adds = text_equal(action, "add") && count >= 3;
	bool lists = text_equal(action, "list") && count <= 2;
	struct binary binary;

	if (text_equal(action, "scan") && count >= 2)
		return scan(words + 1, err);
	if (text_equal(action, "resolve") && count >= 3)
		return probe_resolve
			       ? probe_resolve(words[1], words + 2, &settings->debug_folders, err)
			       : fail_on_device(err);
	if (!adds && !lists && !(text_equal(action, "remove") && count == 3))
		return fail_usage(err,
				  "expected scan, add, remove, list or resolve, and its operands");
	if (count == 1)
		return list(settings, NULL, err);
	if (binary_open(&binary, words[1], err))
		return -1;

	int result = adds    ? add(settings, &binary, words + 2, err)
		     : lists ? list(settings, &binary, err)
			     : cache_remove(&binary, words[2], err);

	binary_close(&binary);
	return result;
}

static const struct option_spec options[] = {
	{ "json", 0, NULL, option_flag, offsetof(struct probe_settings, as_json), "list as JSON" },
	{ "debug-dir", 0, "DIR", option_text_list, offsetof(struct probe_settings, debug_folders),
	  "where add and resolve look for debug files" },
	{ 0 },
};

static const struct option_group option_groups[] = { { "Options", options, 0 }, { 0 } };

const struct command probe_command = {
	.name = "probe",
	.summary = "find SDT probes, and define your own",
	.usage = "scan BINARY|FOLDER...\n"
		 "add BINARY 'GROUP:NAME=FUNCTION[+OFFSET|:LINE][%return] [VALUE...]'\n"
		 "remove BINARY GROUP:NAME\n"
		 "list [--json] [BINARY]\n"
		 "resolve BINARY[:FUNCTION[:LINE]] C-EXPRESSION",
	.description =
		"Keeps probes by build id, in $PERFLET_CACHE_DIR, for -e sdt:PROVIDER:NAME and\n"
		"-e probe:GROUP:NAME. A VALUE is a C expression, or as for --fetch:\n"
		"NAME=EXPR[:TYPE], with %REGISTER, $argN, $retval, @SYMBOL and +N(EXPR).\n"
		"resolve prints the --fetch for a C expression.\n"
		"\n"
		"  perflet probe add ./app 'app:request=handle request->header->length'\n"
		"  perflet record -e probe:app:request -- ./app\n",
	.options = option_groups,
	.settings_size = sizeof(struct probe_settings),
	.run = probe_run_unpacking,
};

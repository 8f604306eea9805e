/*
 *   sdt:[BINARY:][PROVIDER:]NAME      uprobe:BINARY:FUNCTION[+OFFSET][%return]
 *   probe:[BINARY:][GROUP:]NAME       kprobe:FUNCTION[+OFFSET][%return]
 */
#include <unistd.h>

#include "base/packed/packed.h"
#include "base/text.h"
#include "device/features/probes/cache_lookup.h"
#include "device/features/probes/function_sites.h"
#include "device/features/probes/install.h"
#include "device/features/probes/probes.h"
#include "device/kernel/names.h"

#define TRUSTED_SUFFIX "%trusted"

static const char *const prefixes[] = { PROBE_PREFIXES, NULL };

/* Its texts are pieces of one copy of the event. */
struct probe_text {
	char kind; /* the first letter of its prefix */
	char *binary;
	char *name;
	char *modifiers;
};

static struct probe_text split(char *text)
{
	struct probe_text parts = { .kind = *text, .name = strchr(text, ':') + 1 };
	char *slash = strrchr(parts.name, '/');

	if (slash) {
		parts.binary = parts.name;
		parts.name = slash + strcspn(slash, ":");
		if (*parts.name)
			*parts.name++ = '\0';
	}

	char *colon = strrchr(parts.name, ':');
	bool has_group = parts.kind == 's' || parts.kind == 'p';

	if (colon && event_are_modifiers(colon + 1) &&
	    (!has_group || colon != strchr(parts.name, ':'))) {
		*colon = '\0';
		parts.modifiers = colon + 1;
	}
	return parts;
}

static int find_function(const struct probe_text *parts, struct site_list *sites,
			 const struct notifier *notifier, struct error *err)
{
	struct binary binary;

	if (!parts->binary || !*parts->name)
		return fail_usage(err, "write uprobe:BINARY:FUNCTION[+OFFSET][%%return]\n"
				       "BINARY has a '/', as in ./app");
	if (binary_open(&binary, parts->binary, err))
		return -1;

	const struct probe_site model = { .name = parts->name, .path = binary.path };
	int result = function_sites_add(sites, &binary, &model, parts->name, notifier, err);

	binary_close(&binary);
	return result;
}

static int install_in_binaries(const struct event_request *request, const struct probe_text *parts,
			       struct error *err)
{
	struct event_list *list = request->list;
	const struct probe_query query = { parts->binary, parts->name, parts->kind == 's',
					   list->command, list->pid,   request->notifier };
	struct site_list found = { 0 };
	int result = parts->kind == 'u' ? find_function(parts, &found, request->notifier, err)
					: probe_look_up(&query, &found, err);

	for (size_t i = 0; !result && i < found.sites.count; i++) {
		const struct probe_site *site = &found.sites.items[i];
		size_t event = list->count;

		if (site_list_starts_event(&found, i))
			result = probe_install_sites(request, &found, site, err);
		for (; name_is_pattern(parts->name) && event < list->count; event++)
			text_format(list->events[event].name, EVENT_NAME_SIZE, "%s%s",
				    prefixes[!site->is_sdt], site->name);
	}
	site_list_free(&found);
	return result;
}

PACKED_ENTRY(probe_parse, const struct event_request *request, struct error *err);

int probe_parse(const struct event_request *request, struct error *err)
{
	struct event_list *list = request->list;
	size_t event = list->count;
	char text[PATH_SIZE];

	text_copy(text, sizeof(text), request->name);

	struct probe_text parts = split(text);
	struct event_request vouched = *request;

	if (list->perf_lack)
		return perf_lack_refuse(list->perf_lack, request->name,
					parts.kind == 'k' ? NEEDS_KPROBES : NEEDS_UPROBES, err);
	vouched.trusted = text_ends_with(parts.name, TRUSTED_SUFFIX);
	if (vouched.trusted)
		parts.name[strlen(parts.name) - strlen(TRUSTED_SUFFIX)] = '\0';
	if (parts.kind == 'k' ? probe_install_in_kernel(&vouched, parts.name, err)
			      : install_in_binaries(&vouched, &parts, err))
		return -1;
	for (; parts.modifiers && event < list->count; event++) {
		list->events[event].settings |= SET_MODIFIERS;
		if (event_apply_modifiers(&list->events[event], parts.modifiers, err))
			return -1;
	}
	return 1;
}

static int parse_unpacking(const struct event_request *request, struct error *err)
{
	return PACKED_CALL(probe_parse, request, err);
}

PACKED_ENTRY(probe_list, struct event_visitor *visitor, struct error *err);

int probe_list(struct event_visitor *visitor, struct error *err)
{
	struct cache_walk walk = { 0 };
	int cache = cache_open(false, err);

	while (cache_walk_next(&walk, cache, visitor->notifier)) {
		for (size_t i = 0; i < walk.file.list.sites.count; i++) {
			const struct probe_site *site = &walk.file.list.sites.items[i];
			char name[EVENT_NAME_SIZE];

			text_format(name, sizeof(name), "%s%s", prefixes[!site->is_sdt],
				    site->name);
			if (site_list_starts_event(&walk.file.list, i))
				visitor->visit(visitor, name, site->is_sdt ? "sdt" : "probe");
		}
	}
	if (cache >= 0)
		close(cache);
	return 0;
}

/* If it cannot be unpacked, the caller only lacks names to suggest: `list` itself is packed. */
static void list_unpacking(struct event_visitor *visitor)
{
	struct error ignored, *err = &ignored;

	PACKED_CALL(probe_list, visitor, err);
}

const struct event_provider probe_provider = {
	.prefixes = prefixes,
	.parse = parse_unpacking,
	.list = list_unpacking,
	.release = probe_uninstall,
};

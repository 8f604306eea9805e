/* Tells, by DWARF, where a probed function is inlined: a probe on its symbol misses those calls. */
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "device/features/probes/copies.h"
#include "host/module/module_set.h"
#include "host/resolve/stages/variables/places.h"

#define MOST_NAMED 6

static void say_inlined(const struct binary *binary, const char *name,
			const struct notifier *notifier)
{
	const struct module_identity identity = { .kind = MODULE_FILE,
						  .path = binary->path,
						  .build_id = binary->build_id,
						  .arch = binary->arch };
	struct search_paths paths = { 0 };
	struct module *module = module_set_get(module_set_create(&paths, NULL), &identity);
	struct debug_info *info = module_debug_info(module);
	struct place_list copies = { 0 };
	char hosts[MESSAGE_SIZE / 2] = "";
	size_t count = 0, length = strlen(name);

	if (info)
		places_of_function(module, name, &copies);
	for (size_t i = 0; i < copies.places.count; i++) {
		const struct code_place *place = &copies.places.items[i];
		uint64_t address = debug_info_linked(info, place->address);
		const struct symbol *host = module_symbol_at(module, address);
		size_t used = strlen(hosts);

		/* gcc describes a function's split-off part, once put back, as inlined into it. */
		if (!place->inlined || !host ||
		    (text_after(host->name, name) &&
		     (!host->name[length] || host->name[length] == '.') && !place_is_called(place)))
			continue;
		if (count++ < MOST_NAMED)
			text_format(hosts + used, sizeof(hosts) - used, "%s%s+%llu",
				    used ? ", " : "", host->name,
				    (unsigned long long)(address - host->address));
	}
	if (count)
		notify(notifier,
		       "%s is also inlined, and not probed, at %s%s\n"
		       "`probe add` with a line or a C expression probes each inlined copy too",
		       name, hosts, count > MOST_NAMED ? " and elsewhere" : "");
}

static bool has_dwarf(const struct binary *binary)
{
	struct elf_section section;

	return elf_file_section_by_name(&binary->elf, ".debug_info", &section) ||
	       elf_file_section_by_name(&binary->elf, ".gnu_debuglink", &section) ||
	       binary->debug.section_count;
}

/* A child reads the DWARF, so that none of its memory stays with a recorder. */
void copy_say_inlined(const struct binary *binary, const char *name,
		      const struct notifier *notifier)
{
	pid_t child = has_dwarf(binary) ? fork() : -1;

	if (!child) {
		say_inlined(binary, name, notifier);
		_exit(0);
	}
	if (child > 0)
		waitpid(child, NULL, 0);
}

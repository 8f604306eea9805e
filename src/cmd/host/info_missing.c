/* `info --missing`: the modules of a recording whose files this host lacks. */
#include "cmd/info_missing.h"

#include "base/json.h"
#include "cmd/command.h"
#include "host/module/missing.h"
#include "host/resolve/mappings/generated_code.h"
#include "host/resolve/mappings/host_files.h"

static void add_missing(struct json *json, const struct module_record *module,
			struct module_availability found)
{
	json_begin_object(json, NULL);
	json_text(json, "path", module->path);
	if (module->build_id.size)
		json_text(json, "build_id", build_id_text(&module->build_id).text);
	json_bool(json, "code", found.code);
	json_bool(json, "debug", found.debug);
	json_end_object(json);
}

void info_print_missing(struct printer *out, const struct summary *summary,
			const struct text_list *sysroots, const struct text_list *debug_folders,
			bool as_json)
{
	struct search_paths paths = { .sysroots = sysroots, .debug_folders = debug_folders };
	struct module_set *set = module_set_create(&paths, &command_notifier);
	const struct places *places = &summary->places;
	struct host_files here = { .catalog = &summary->catalog,
				   .clock.latest = {
					   .time = summary->started_at ? summary->first_time : 0,
					   .realtime = summary->started_at } };
	struct json json = { .out = out };

	if (as_json)
		json_begin_array(&json, NULL);
	for (size_t i = 0; i < places->modules.count; i++) {
		const struct module_record *module = &places->modules.items[i]->identity;
		struct module_identity identity = module_identity_of(module);

		identity.foreign = host_files_are_foreign(&here);
		if (identity.kind == MODULE_FILE && !module->build_id.size && !module->fingerprint)
			identity.host_file = host_files_judge(&here, &identity, summary->last_time);

		struct module_availability found = module_availability(set, &identity);

		if (module->build_id.size ? found.code && found.debug
					  : found.code || !as_json || module->path[0] != '/' ||
						    module->path[1] == '/')
			continue;
		if (!module->build_id.size && module->fingerprint <= LOST_FINGERPRINT &&
		    mapping_looks_generated(&(struct mmap_record){ .path = module->path }))
			continue;
		if (as_json)
			add_missing(&json, module, found);
		else
			print_format(out, "%s\n", build_id_text(&module->build_id).text);
	}
	if (as_json) {
		json_end_array(&json);
		json_end_line(&json);
	}
	host_files_free(&here);
	module_set_destroy(set);
}

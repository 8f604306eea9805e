/* `probe add` and `probe resolve` with DWARF: lines, inlined functions and C expressions. */
#include <ctype.h>
#include <elf.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/printer.h"
#include "base/text.h"
#include "base/units.h"
#include "cmd/command.h"
#include "cmd/probes/probe.h"
#include "device/features/probes/function_sites.h"
#include "device/features/probes/placement.h"
#include "device/kernel/fetch/expression.h"
#include "host/module/module_set.h"
#include "host/resolve/stages/variables/c_expression.h"

#define SPACES " \t\r\n"

struct probed_source {
	const struct binary *binary;
	struct search_paths paths;
	struct module_set *modules;
	struct c_context context;
	struct place_list places;
	bool at_return;
	bool exact; /* an offset was given, so the place must not move */
};

static int source_open(struct probed_source *source, const struct binary *binary,
		       const struct text_list *debug_folders, struct error *err)
{
	const struct module_identity identity = { .kind = MODULE_FILE,
						  .path = binary->path,
						  .build_id = binary->build_id,
						  .arch = binary->arch };

	*source = (struct probed_source){ .binary = binary, .paths.debug_folders = debug_folders };
	source->modules = module_set_create(&source->paths, &command_notifier);
	source->context.module = module_set_get(source->modules, &identity);
	if (module_debug_info(source->context.module))
		return 0;
	return fail(err, "%s has no debug information\nbuild it with -g, or give --debug-dir",
		    binary->path);
}

static void source_close(struct probed_source *source)
{
	free(source->places.places.items);
	module_set_destroy(source->modules);
}

static uint64_t linked_address(const struct probed_source *source, const struct code_place *place)
{
	return place->address - debug_info_shift(module_debug_info(source->context.module));
}

/* `text` is FUNCTION[+OFFSET|:LINE][%return]. */
static int find_places(struct probed_source *source, const char *text, struct error *err)
{
	struct debug_info *info = module_debug_info(source->context.module);
	char name[SYMBOL_SIZE];
	uint64_t number = 0;
	struct place_list entries = { 0 };

	text_copy(name, sizeof(name), text);
	source->at_return = site_take_return(name);

	char *colon = strrchr(name, ':');
	char *mark = colon && isdigit((unsigned char)colon[1]) ? colon : strchr(name, '+');
	bool has_line = mark && *mark == ':';

	if (mark && parse_number(mark + 1, &number, err))
		return -1;
	if (mark && source->at_return)
		return fail_usage(err, "a return has no line or offset\nwrite FUNCTION%%return");
	if (mark)
		*mark = '\0';
	source->exact = mark && !has_line;
	places_of_function(source->context.module, name, &entries);
	if (!entries.places.count)
		return fail(err, "%s has no function '%s' with debug information",
			    source->binary->path, name);
	for (size_t i = 0; i < entries.places.count; i++) {
		struct code_place place = entries.places.items[i];

		place.address += source->exact ? number : 0;
		if (has_line)
			places_of_line(info, place, (unsigned)min_u64(number, INT32_MAX),
				       &source->places);
		else if (place.inlined ? !source->at_return && !source->exact
				       : dwarf_haspc(&place.instance, place.address) > 0)
			*VECTOR_ADD(&source->places.places) = place;
	}
	free(entries.places.items);
	for (size_t i = 0; has_line && i < source->places.places.count; i++) {
		struct code_place *place = &source->places.places.items[i];
		uint64_t linked = linked_address(source, place);

		place->address += placement_past_copy(source->binary, linked) - linked;
	}
	if (source->places.places.count)
		return 0;
	return fail(
		err,
		has_line ? "%s has no code at that line\ngive a line of its file that is in it"
			 : "%s is always inlined, or shorter than that\nprobe its entry or a line",
		name);
}

/* [NAME=]C-EXPRESSION[:TYPE]. After a failure, `fetch` has what is known of the name. */
static int translate(struct probed_source *source, struct code_place *place, const char *word,
		     struct c_fetch *fetch, struct error *err)
{
	size_t name = identifier_length(word);
	bool named = name && word[name] == '=';

	source->context.place = place;

	int result =
		c_expression_translate(&source->context, word + (named ? name + 1 : 0), fetch, err);

	if (named)
		text_copy_part(fetch->name, sizeof(fetch->name), word, name);
	if (!result && fetch->is_local && source->at_return)
		return fail(err, "%s: local variables are gone at a return\nfetch it at a line",
			    word);
	return result;
}

/* Unoptimized code has its variables in the frame, which its entry has yet to make. */
static void pass_prologue_if_needed(struct probed_source *source, struct code_place *place,
				    char *const *words)
{
	struct c_fetch fetch = { 0 };
	struct error ignored;

	for (; place && *words && !fetch.needs_prologue; words++) {
		if (!is_fetch(*words))
			translate(source, place, *words, &fetch, &ignored);
	}
	if (fetch.needs_prologue && !source->exact && !source->at_return)
		place_move_past_prologue(module_debug_info(source->context.module), place);
}

/* A definition's values, and what has become of them at its sites so far. */
struct values_job {
	char *words[FETCH_MAX_ITEMS + 1];
	char names[FETCH_MAX_ITEMS][FETCH_NAME_SIZE];
	size_t failures[FETCH_MAX_ITEMS];
	size_t count;
};

/* An expression's name is its last member's. A second "length" becomes "length_2". */
static void choose_name(struct values_job *job, size_t index, const char *wanted)
{
	unsigned copies = 1;

	text_copy(job->names[index], FETCH_NAME_SIZE, wanted);
	for (size_t i = 0; i < index; i++) {
		if (text_equal(job->names[i], job->names[index]))
			text_format(job->names[index], FETCH_NAME_SIZE, "%.27s_%u", wanted,
				    ++copies);
	}
}

static enum copy_kind copy_kind_at(const struct probed_source *source,
				   const struct code_place *place)
{
	struct binary_symbol function;
	char name[SYMBOL_SIZE];

	return binary_function_at(source->binary, linked_address(source, place), &function, name,
				  sizeof(name))
		       ? copy_kind_of_label(name)
		       : COPY_SAME;
}

static int translate_value(struct probed_source *source, struct code_place *place,
			   struct values_job *job, size_t index, char *out, size_t size,
			   struct error *err)
{
	const char *word = job->words[index];
	struct c_fetch fetch;

	if (is_fetch(word)) {
		char text[SITE_TEXT_SIZE / 2];

		copy_write_fetch(copy_kind_at(source, place), word, text, sizeof(text));
		text_format(out, size, "%s ", text);
		if (place->inlined && strstr(word, "$arg"))
			return fail(err,
				    "%s: the function is inlined here, and has no $argN\n"
				    "name the parameter instead",
				    word);
		return 0;
	}
	if (translate(source, place, word, &fetch, err)) {
		text_format(out, size, "#%zu ", index);
		return err->usage || ++job->failures[index] == source->places.places.count ? -1 : 0;
	}
	choose_name(job, index, fetch.name);
	if (!text_format(out, size, "%s=%s:%s ", job->names[index], fetch.operand, fetch.type))
		return fail_usage(err, "the definition is too long\nsplit it");
	return 0;
}

/* A value that only some sites lack is null there. Its name is known once all have been tried. */
static void name_missing_values(const struct values_job *job, struct probe_site *site)
{
	char text[SITE_TEXT_SIZE] = "";
	char *rest = site->fetches;

	for (const char *word; (word = strsep(&rest, " "));) {
		const char *name = *word == '#' ? job->names[strtoul(word + 1, NULL, 10)] : NULL;

		text_format(text + strlen(text), sizeof(text) - strlen(text),
			    name ? "%s=? " : "%s ", name ? name : word);
		if (name)
			notify(&command_notifier, "%s is optimized out at %s, and null there", name,
			       site->label);
	}
	free(site->fetches);
	site->fetches = heap_text(text);
}

static int add_sites(struct probed_source *source, const struct user_entry *entry,
		     struct site_list *sites, struct error *err)
{
	struct values_job job = { 0 };
	char *rest = entry->values;

	for (char *word; (word = strsep(&rest, SPACES));) {
		if (*word && job.count == FETCH_MAX_ITEMS)
			return fail_usage(err, "more than %d values\nfetch fewer", FETCH_MAX_ITEMS);
		if (*word)
			job.words[job.count++] = word;
	}
	for (size_t i = 0; i < source->places.places.count; i++) {
		struct code_place *place = &source->places.places.items[i];
		char text[SITE_TEXT_SIZE / 2] = "";
		const struct probe_site model = { .name = entry->name, .fetches = text };

		pass_prologue_if_needed(source, place, job.words);
		for (size_t j = 0; j < job.count; j++) {
			if (translate_value(source, place, &job, j, text + strlen(text),
					    sizeof(text) - strlen(text), err))
				return -1;
		}
		site_list_add_at(sites, source->binary, &model, linked_address(source, place),
				 source->at_return);
	}
	FOR_EACH_SITE(site, sites)
		name_missing_values(&job, site);
	return 0;
}

int probe_sites_from_source(const struct binary *binary, const struct user_entry *entry,
			    const struct text_list *debug_folders, struct site_list *sites,
			    struct error *err)
{
	const struct probe_site model = { .name = entry->name, .fetches = entry->values };
	struct probed_source source;
	struct error other;

	if (!entry->needs_source &&
	    !function_sites_add(sites, binary, &model, entry->place, &command_notifier, err))
		return 0;
	site_list_free(sites);

	/* A function that has no symbol may be inlined. If it is not, the first error stands. */
	struct error *finding = entry->needs_source ? err : &other;
	bool failure = source_open(&source, binary, debug_folders, finding) ||
		       find_places(&source, entry->place, finding) ||
		       add_sites(&source, entry, sites, err);

	source_close(&source);
	return failure ? -1 : 0;
}

static void say_where_it_holds(const struct probed_source *source, const struct code_place *place)
{
	struct site_list sites = { 0 };

	site_list_add_at(&sites, source->binary, &(struct probe_site){ 0 },
			 linked_address(source, place), false);
	notify(&command_notifier, "this holds at uprobe:%s:%s%s", source->binary->path,
	       sites.sites.items->label,
	       source->places.places.count > 1
		       ? "\n`probe add` covers the function's other copies too"
		       : "");
	site_list_free(&sites);
}

static int print_fetches(struct probed_source *source, char *const *expressions, struct error *err)
{
	struct code_place *place = source->places.places.items;
	struct printer out;
	bool any_local = false;

	for (size_t i = source->places.places.count; i--;) {
		if (!source->places.places.items[i].inlined)
			place = &source->places.places.items[i];
	}
	pass_prologue_if_needed(source, place, expressions);
	printer_start(&out, STDOUT_FILENO);
	for (; *expressions; expressions++) {
		char text[2 * PATH_SIZE];
		struct fetch_global global;
		struct binary_symbol symbol;
		struct fetch parsed;
		struct c_fetch fetch;

		if (translate(source, place, *expressions, &fetch, err))
			return -1;
		text_format(text, sizeof(text), "%s=%s:%s", fetch.name, fetch.operand, fetch.type);
		if (fetch_parse(text, source->binary->arch, &parsed, &global, err))
			return -1;
		if (parsed.root == ROOT_GLOBAL &&
		    binary_find_symbols(source->binary, global.symbol, false, &symbol, 1))
			notify(&command_notifier,
			       "where this build is stripped, write 0x%" PRIx64 " for %s",
			       symbol.address, global.symbol);
		print_untrusted(&out, text);
		print_char(&out, '\n');
		any_local |= fetch.is_local;
	}
	if (any_local && place)
		say_where_it_holds(source, place);
	return printer_finish(&out, err);
}

/* A program's globals are found without its path, which a device may have otherwise. */
static bool is_program(struct module *module)
{
	struct elf_image *image = module_layout_image(module);

	return elf_image_file(image)->type == ET_EXEC ||
	       (elf_image_dynamic(image, DT_FLAGS_1) & DF_1_PIE);
}

int probe_resolve(char *target, char *const *expressions, const struct text_list *debug_folders,
		  struct error *err)
{
	char *colon = strchr(text_base_name(target), ':');
	char prefix[PATH_SIZE + 1];
	struct probed_source source;
	struct binary binary;

	if (colon)
		*colon = '\0';
	if (binary_open(&binary, target, err))
		return -1;

	bool failure = source_open(&source, &binary, debug_folders, err) ||
		       (colon && find_places(&source, colon + 1, err));

	if (!failure) {
		text_format(prefix, sizeof(prefix), "%s:", binary.path);
		source.context.global_prefix = is_program(source.context.module) ? "" : prefix;
		failure = print_fetches(&source, expressions, err);
	}
	source_close(&source);
	binary_close(&binary);
	return failure ? -1 : 0;
}

#include "host/resolve/session/missing_tally.h"

#include "base/sort.h"
#include "base/text.h"
#include "host/module/module_set.h"

#define LISTED_MODULES 5
#define ADVICE_SIZE 280
#define LONGEST_PATH 140
#define LONGEST_LINE (LONGEST_PATH + 70)

void missing_tally_add(struct missing_tally *tally, const struct module *module)
{
	while (tally->modules.count <= module->id)
		*VECTOR_ADD(&tally->modules) = (struct missing_module){ 0 };

	struct missing_module *entry = &tally->modules.items[module->id];

	entry->module = module;
	entry->samples += entry->last_sample != tally->samples;
	entry->last_sample = tally->samples;
}

static int compare_shares(const void *left, const void *right)
{
	const struct missing_module *a = left, *b = right;

	return a->samples != b->samples ? compare_u64(b->samples, a->samples)
					: compare_u64(a->module->id, b->module->id);
}

/* A file may have come with the stream after the first samples that needed it. */
static size_t keep_those_still_missing(struct missing_tally *tally)
{
	size_t kept = 0;

	for (size_t i = 0; i < tally->modules.count; i++) {
		const struct module *module = tally->modules.items[i].module;

		if (module && (module->kind == MODULE_KERNEL || module_is_missing(module) ||
			       module_lacks_code(module)))
			tally->modules.items[kept++] = tally->modules.items[i];
	}
	return kept;
}

static void list_module(struct error *message, const struct missing_module *entry, uint64_t total)
{
	const struct module *module = entry->module;
	size_t length = strlen(module->path);
	size_t cut = length > LONGEST_PATH ? length - LONGEST_PATH : 0;
	char path[LONGEST_PATH + 1];

	text_copy(path, sizeof(path), module->path + cut);
	for (char *newline; (newline = strchr(path, '\n'));)
		*newline = '?';
	error_append(message, "\n%5.1f%%  %s%s", 100.0 * (double)entry->samples / (double)total,
		     cut ? "..." : "", path);
	if (module->build_id.size)
		error_append(message, "  %.40s", build_id_text(&module->build_id).text);
	if (module->kind != MODULE_KERNEL && module_lacks_code(module))
		error_append(message, " (names only)");
}

/* Whether the message has room for one more module, and for the advice after it. */
static bool has_room(const struct error *message)
{
	return strlen(message->text) + LONGEST_LINE + ADVICE_SIZE < sizeof(message->text);
}

static void advise(struct error *message, const struct missing_module *entries, size_t count,
		   const struct resolver_options *options)
{
	bool kernel = false, user = false;

	for (size_t i = 0; i < count; i++) {
		kernel |= entries[i].module->kind == MODULE_KERNEL;
		user |= entries[i].module->kind != MODULE_KERNEL;
	}
	if (user)
		error_append(message,
			     "\ngive %s --sysroot DIR with the device's files, or --debug-dir DIR "
			     "with unstripped ones;\nor record with --embed",
			     options->sysroots.count ? "another" : "a");
	if (kernel)
		error_append(message,
			     "\nfor the kernel's names, give --vmlinux FILE or record as root");
}

void missing_tally_report(struct missing_tally *tally, const struct resolver_options *options,
			  const struct notifier *notifier)
{
	size_t count = keep_those_still_missing(tally);
	struct missing_module *entries = tally->modules.items;
	struct error message;
	size_t listed = 0;

	if (count) {
		qsort(entries, count, sizeof(*entries), compare_shares);
		error_set(&message, 0, false, "%zu missing module%s, by share of samples:", count,
			  count == 1 ? "" : "s");
		while (listed < min_u64(count, LISTED_MODULES) && has_room(&message))
			list_module(&message, &entries[listed++], tally->samples);
		if (count > listed)
			error_append(&message, "\nand %zu more: perflet info --missing lists all",
				     count - listed);
		advise(&message, entries, count, options);
		notify(notifier, "%s", message.text);
	}
	free(entries);
	*tally = (struct missing_tally){ 0 };
}

#include "host/output/report/missing_lines.h"

#include "base/sort.h"
#include "host/output/common/by_id.h"
#include "host/output/common/labels.h"
#include "host/output/table/view.h"

#define LISTED_MODULES 5

struct module_lines {
	const struct module *module;
	uint64_t without; /* samples that have no line */
	bool has_some;	  /* another sample has one */
};

void missing_lines_add(struct missing_lines *missing, const struct resolved *sample)
{
	const struct frame *frame = sample->stack.count ? sample->stack.frames[0] : NULL;
	const struct module *module = frame ? frame->function->module : NULL;

	missing->samples++;
	if (!module)
		return;

	struct module_lines *entry = BY_ID(&missing->modules, module->id);

	entry->module = module;
	entry->without += !frame->file;
	entry->has_some |= frame->file != NULL;
}

static int compare_modules(const void *left, const void *right)
{
	const struct module_lines *a = left, *b = right;

	return compare_u64(b->without, a->without);
}

static void list_module(struct error *message, const struct module_lines *entry, uint64_t samples)
{
	const char *label = module_label(entry->module);

	error_append(message, "\n%5.1f%%  %.*s%s", percent_of(entry->without, samples),
		     (int)min_size(strcspn(label, "\n"), 80), label,
		     entry->has_some ? " (in a part of its code)" : "");
}

void missing_lines_report(struct missing_lines *missing, const struct notifier *notifier)
{
	struct module_lines *modules = missing->modules.items;
	struct error message;
	uint64_t kinds = 0;
	size_t count = 0;

	if (missing->modules.count)
		qsort(modules, missing->modules.count, sizeof(*modules), compare_modules);
	for (; count < missing->modules.count && modules[count].without; count++)
		kinds |= bit(modules[count].module->kind);
	if (!count)
		return;
	error_set(&message, 0, false,
		  "no source lines in %zu module%s, by share of samples:", count,
		  count == 1 ? "" : "s");
	for (size_t i = 0; i < min_size(count, LISTED_MODULES); i++)
		list_module(&message, &modules[i], missing->samples);
	if (count > LISTED_MODULES)
		error_append(&message, "\nand %zu more", count - LISTED_MODULES);
	if (kinds & bit(MODULE_FILE))
		error_append(&message,
			     "\nbuild with -g, or give --debug-dir DIR with unstripped files");
	if (kinds & bit(MODULE_KERNEL))
		error_append(&message, "\nfor the kernel's lines, give --vmlinux FILE, built with "
				       "CONFIG_DEBUG_INFO");
	error_append(&message, "\n--sort address needs no lines");
	notify(notifier, "%s", message.text);
}

void missing_lines_free(struct missing_lines *missing)
{
	free(missing->modules.items);
}

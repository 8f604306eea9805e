#include "host/resolve/session/missing_tally.h"

#include "base/sort.h"
#include "base/text.h"
#include "format/kernel_code.h"
#include "host/module/module_set.h"

#define LISTED_MODULES 5
#define ADVICE_SIZE 300
#define LONGEST_PATH 140
#define LONGEST_LINE (LONGEST_PATH + 70)

/* The kernel's own pages in a process, such as [vectors], are anonymous too. */
static bool may_be_generated(const struct module *module)
{
	return module->path[0] != '[' || text_after(module->path, "[anon") ||
	       text_after(module->path, "[heap");
}

void missing_tally_add(struct missing_tally *tally, const struct module *module,
		       const struct runtime_names *names, const struct task *process)
{
	if (module->kind == MODULE_ANONYMOUS) {
		/* Some device builds unpack a part of their own code. */
		if (may_be_generated(module) && !text_after(process->thread.comm, "perflet"))
			jit_advice_add(&tally->generated, tally->samples, names, &process->thread,
				       process->space);
		return;
	}
	while (tally->modules.count <= module->id)
		*VECTOR_ADD(&tally->modules) = (struct missing_module){ 0 };

	struct missing_module *entry = &tally->modules.items[module->id];

	entry->module = module;
	entry->names = names;
	entry->samples += entry->last_sample != tally->samples;
	entry->last_sample = tally->samples;
}

static int compare_shares(const void *left, const void *right)
{
	const struct missing_module *a = left, *b = right;

	return a->samples != b->samples ? compare_u64(b->samples, a->samples)
					: compare_u64(a->module->id, b->module->id);
}

/* Where the kernel's symbols were at hand, an address without one is no code, or code that went. */
static bool is_missing(const struct missing_module *entry)
{
	if (entry->module->kind == MODULE_KERNEL)
		return !kernel_names_were_recorded(entry->names) &&
		       !host_kernel_has_names(entry->names);
	return module_is_missing(entry->module) || module_lacks_code(entry->module);
}

/* A file may have come with the stream after the first samples that needed it. */
static size_t keep_those_still_missing(struct missing_tally *tally)
{
	size_t kept = 0;

	for (size_t i = 0; i < tally->modules.count; i++) {
		if (tally->modules.items[i].module && is_missing(&tally->modules.items[i]))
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

/* What the recorder lacked, or NULL. Only known texts are shown, since a recording is untrusted. */
static const char *need_of(const struct mappings *mappings)
{
	static const char *const needs[] = { KERNEL_NAMES_NEED_ROOT, KERNEL_NAMES_NEED_SYSCTL,
					     KERNEL_NAMES_NEED_CAPABILITY,
					     KERNEL_NAMES_NEED_KALLSYMS };
	const char *told = catalog_property(mappings->catalog, PROPERTY_KERNEL_NAMES_NEED);

	for (size_t i = 0; told && i < COUNT_OF(needs); i++) {
		if (text_equal(told, needs[i]))
			return needs[i];
	}
	/* Another recorder tells only that the kernel's address was hidden from it. */
	return mappings->kernel && mappings->kernel->offset
		       ? NULL
		       : "a readable /proc/kallsyms (see kernel.kptr_restrict)";
}

static void advise_on_kernel(struct error *message, const struct missing_module *entry)
{
	const char *need = need_of(entry->names->mappings);

	if (need)
		error_append(message,
			     "\nfor the kernel's names, recording needs %s;\n"
			     "or give --vmlinux FILE, if the kernel has no KASLR",
			     need);
	else if (text_equal(entry->module->path, KERNEL_PATH))
		error_append(message, "\nfor the kernel's names, give --vmlinux FILE");
	else
		error_append(message, "\nfor the names in kernel modules, record with perflet");
}

static void advise(struct error *message, const struct missing_module *entries, size_t count,
		   const struct resolver_options *options)
{
	const struct missing_module *kernel = NULL;
	bool user = false;

	for (size_t i = 0; i < count; i++) {
		if (entries[i].module->kind == MODULE_KERNEL &&
		    (!kernel || text_equal(entries[i].module->path, KERNEL_PATH)))
			kernel = &entries[i];
		user |= entries[i].module->kind != MODULE_KERNEL;
	}
	if (user)
		error_append(message,
			     "\ngive %s --sysroot DIR with the device's files, or --debug-dir DIR "
			     "with unstripped ones;\nor record with --embed",
			     options->sysroots.count ? "another" : "a");
	if (kernel)
		advise_on_kernel(message, kernel);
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
	jit_advice_report(&tally->generated, tally->samples, notifier);
	missing_tally_free(tally);
}

void missing_tally_free(struct missing_tally *tally)
{
	free(tally->modules.items);
	jit_advice_free(&tally->generated);
	*tally = (struct missing_tally){ 0 };
}

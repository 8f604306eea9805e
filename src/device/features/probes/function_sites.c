#include "device/features/probes/function_sites.h"

#include <elf.h>

#include "base/text.h"
#include "base/units.h"
#include "device/kernel/procfs.h"

static bool has_label(const struct site_list *list, const char *function)
{
	FOR_EACH_SITE(site, list) {
		const char *rest = text_after(site->label, function);

		if (rest && (!*rest || *rest == '+'))
			return true;
	}
	return false;
}

struct copy_search {
	struct site_list *found;
	size_t length; /* of the function's name */
};

static void add_copy(void *context, const char *name, const struct binary_symbol *symbol)
{
	struct copy_search *search = context;
	const struct probe_site site = { .label = (char *)name,
					 .address = symbol->address,
					 .copy = copy_kind_of(name + search->length) };

	FOR_EACH_SITE(other, search->found) {
		if (other->address == site.address)
			return;
	}
	if (site.copy != COPY_NONE)
		site_list_add(search->found, &site);
}

/* Each gets a site whose label is just its name. In Go, a dot starts another function's name. */
static void find_copies(const struct binary *binary, const char *name, struct site_list *found)
{
	struct copy_search search = { found, strlen(name) };
	struct elf_section section;

	if (!elf_file_section_by_name(&binary->elf, ".go.buildinfo", &section))
		binary_visit_suffixed(binary, name, add_copy, &search);
}

/* `model` is NULL if the copies get no sites, since an offset means nothing in them. */
static void add_copies(struct site_list *list, const struct binary *binary,
		       const struct probe_site *model, const char *name, bool at_return,
		       const struct notifier *notifier)
{
	struct site_list copies = { 0 };

	find_copies(binary, name, &copies);
	FOR_EACH_SITE(copy, &copies) {
		bool is_new = true;

		FOR_EACH_SITE(other, list)
			is_new = is_new && other->address != copy->address;
		if (!model || copy->copy == COPY_PART) {
			copy_say_unprobed(notifier, copy->label, copy->copy);
		} else if (is_new) {
			struct probe_site site = *model;

			site.address = copy->address;
			site.copy = copy->copy;
			site_list_add_labelled(list, binary, site, copy->label, 0, at_return);
		}
	}
	site_list_free(&copies);
}

int function_sites_add(struct site_list *list, const struct binary *binary,
		       const struct probe_site *model, const char *place,
		       const struct notifier *notifier, struct error *err)
{
	struct binary_symbol found[MAX_SITES];
	struct probe_site site = *model;
	char name[SYMBOL_SIZE];
	uint64_t offset = 0;

	text_copy(name, sizeof(name), place);

	bool at_return = site_take_return(name);
	char *plus = strchr(name, '+');

	if (plus)
		*plus++ = '\0';
	if (plus && parse_number(plus, &offset, err))
		return -1;
	if (at_return && offset)
		return fail_usage(err, "a return has no offset\nwrite %s%%return", name);
	if (text_after(name, "0x")) {
		site_list_add_at(list, binary, model, strtoull(name, NULL, 16) + offset, at_return);
		return 0;
	}

	size_t count = binary_find_symbols(binary, name, true, found, COUNT_OF(found));

	for (size_t i = 0; i < count; i++) {
		if (found[i].type == STT_GNU_IFUNC)
			return fail(err,
				    "%s only chooses among variants (IFUNC)\nprobe one of those",
				    name);
		if (offset && offset >= found[i].size)
			return fail(err, "%s has only %u bytes\ngive a smaller offset", name,
				    (unsigned)found[i].size);
		site.address = found[i].address + offset;
		site_list_add_labelled(list, binary, site, name, offset, at_return);
	}
	add_copies(list, binary, offset ? NULL : model, name, at_return, notifier);
	if (!list->sites.count)
		return fail(
			err,
			"%s has no function '%s'\nif it is inlined or stripped, use `probe add` "
			"on a host, with the unstripped file",
			binary->path, name);
	if (copy_say_inlined && notifier)
		copy_say_inlined(binary, name, notifier);
	return 0;
}

void function_sites_say_missing(const struct site_list *list, const struct binary *binary,
				const struct probe_site *first, const struct notifier *notifier)
{
	struct site_list copies = { 0 };
	char name[SYMBOL_SIZE];
	size_t length = strcspn(first->label, "+");

	text_copy_part(name, sizeof(name), first->label, length);
	if (!first->is_sdt && text_after(first->label + length, "+0"))
		find_copies(binary, name, &copies);
	FOR_EACH_SITE(copy, &copies) {
		if (copy->copy != COPY_PART && !has_label(list, copy->label))
			copy_say_unprobed(notifier, copy->label, copy->copy);
	}
	site_list_free(&copies);
}

void function_sites_add_in_kernel(struct site_list *list, const char *place,
				  const struct notifier *notifier)
{
	const char *colon = strchr(place, ':'); /* after a module's name */
	const char *name = colon ? colon + 1 : place;
	size_t length = strcspn(name, "+");
	struct kallsyms_entry entry;
	struct line_reader symbols;
	bool exists = false;
	char label[SYMBOL_SIZE];

	site_list_add(list, &(struct probe_site){ .label = (char *)place });
	/* perflet's own probes have no notifier. They need no copies, and this takes 50 ms. */
	if (!notifier || !line_reader_open(&symbols, procfs(), "kallsyms"))
		return;
	for (const char *line; (line = line_reader_next(&symbols));) {
		if (!kallsyms_parse(line, &entry) || (entry.type | 0x20) != 't' ||
		    strncmp(entry.name, name, length) != 0)
			continue;

		const char *rest = entry.name + length;
		struct probe_site copy = { .label = label, .copy = copy_kind_of(rest) };

		exists |= !*rest || *rest == '\t';
		text_format(label, sizeof(label), "%.*s%.*s", (int)(name - place), place,
			    (int)strcspn(entry.name, "\t"), entry.name);
		if (*rest != '.' || copy.copy == COPY_NONE || has_label(list, label))
			continue;
		if (name[length] || copy.copy == COPY_PART)
			copy_say_unprobed(notifier, label, copy.copy);
		else
			site_list_add(list, &copy);
	}
	line_reader_close(&symbols);
	if (!exists && list->sites.count > 1)
		site_list_remove(list, 0);
}

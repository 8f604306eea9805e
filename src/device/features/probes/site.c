#include "device/features/probes/site.h"

#include <elf.h>

#include "base/text.h"
#include "base/units.h"

static char *copy_of(const char *text)
{
	return heap_text(text ? text : "");
}

void site_list_add(struct site_list *list, const struct probe_site *site)
{
	struct probe_site copy = *site;

	copy.name = copy_of(site->name);
	copy.label = copy_of(site->label);
	copy.fetches = copy_of(site->fetches);
	copy.path = copy_of(site->path);
	*VECTOR_ADD(&list->sites) = copy;
}

void site_list_remove(struct site_list *list, size_t index)
{
	struct probe_site *site = &list->sites.items[index];

	free(site->name);
	free(site->label);
	free(site->fetches);
	free(site->path);
	memmove(site, site + 1, (--list->sites.count - index) * sizeof(*site));
}

void site_list_free(struct site_list *list)
{
	while (list->sites.count)
		site_list_remove(list, list->sites.count - 1);
	free(list->sites.items);
	*list = (struct site_list){ 0 };
}

bool site_same_event(const struct probe_site *a, const struct probe_site *b)
{
	return text_equal(a->name, b->name) && text_equal(a->path, b->path);
}

bool site_list_starts_event(const struct site_list *list, size_t index)
{
	for (size_t i = 0; i < index; i++) {
		if (site_same_event(&list->sites.items[i], &list->sites.items[index]))
			return false;
	}
	return true;
}

/* The cache parts its fields with spaces and its sites with line ends. */
static void make_one_word(char *text)
{
	for (; *text; text++) {
		if ((unsigned char)*text <= ' ')
			*text = '_';
	}
}

static void add_labelled(struct site_list *list, const struct binary *binary,
			 struct probe_site site, const char *function, uint64_t offset,
			 bool at_return)
{
	char label[SYMBOL_SIZE + 32];

	text_format(label, sizeof(label), "%s+%llu%s", function, (unsigned long long)offset,
		    at_return ? RETURN_SUFFIX : "");
	site.label = label;
	site.base = binary->base;
	site_list_add(list, &site);
	make_one_word(list->sites.items[list->sites.count - 1].name);
	make_one_word(list->sites.items[list->sites.count - 1].label);
}

void site_list_add_at(struct site_list *list, const struct binary *binary,
		      const struct probe_site *model, uint64_t address, bool at_return)
{
	struct probe_site site = *model;
	struct binary_symbol function = { 0 };
	char name[SYMBOL_SIZE];

	if (!binary_function_at(binary, address, &function, name, sizeof(name))) {
		function.address = address;
		text_format(name, sizeof(name), "0x%llx", (unsigned long long)address);
	}
	site.address = address | (function.address & ~binary->arch->code_address_mask & 1);
	add_labelled(list, binary, site, name, site.address - function.address, at_return);
}

bool site_take_return(char *place)
{
	bool at_return = text_ends_with(place, RETURN_SUFFIX);

	if (at_return)
		place[strlen(place) - strlen(RETURN_SUFFIX)] = '\0';
	return at_return;
}

int site_list_add_function(struct site_list *list, const struct binary *binary,
			   const struct probe_site *model, const char *place, struct error *err)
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

	if (!count)
		return fail(
			err,
			"%s has no function '%s'\nif it is inlined or stripped, use `probe add` "
			"on a host, with the unstripped file",
			binary->path, name);
	for (size_t i = 0; i < count; i++) {
		if (found[i].type == STT_GNU_IFUNC)
			return fail(err,
				    "%s only chooses among variants (IFUNC)\nprobe one of those",
				    name);
		if (offset && offset >= found[i].size)
			return fail(err, "%s has only %u bytes\ngive a smaller offset", name,
				    (unsigned)found[i].size);
		site.address = found[i].address + offset;
		add_labelled(list, binary, site, name, offset, at_return);
	}
	return 0;
}

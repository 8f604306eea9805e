#include "device/features/probes/site.h"

#include "base/text.h"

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

void site_list_add_labelled(struct site_list *list, const struct binary *binary,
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
	site_list_add_labelled(list, binary, site, name, site.address - function.address,
			       at_return);
}

bool site_take_return(char *place)
{
	bool at_return = text_ends_with(place, RETURN_SUFFIX);

	if (at_return)
		place[strlen(place) - strlen(RETURN_SUFFIX)] = '\0';
	return at_return;
}

bool site_is_return(const struct probe_site *site)
{
	return text_ends_with(site->label, RETURN_SUFFIX);
}

#include "host/output/html/stacks.h"

#include "host/output/common/by_id.h"
#include "host/output/common/labels.h"

/* explorer/data/stacks.js has these too. */
enum site_flag {
	SITE_KERNEL = 1 << 0,
	SITE_INLINED = 1 << 1,
	SITE_GUESSED = 1 << 2,
	SITE_CUT = 1 << 3,
	SITE_LABEL = 1 << 4,
};

static uint32_t function_number(struct page_stacks *stacks, const char *name, const char *module)
{
	uint32_t name_number = string_pool_number(&stacks->labels, name);
	uint32_t module_number = string_pool_number(&stacks->labels, module);
	union map_value *slot = map_slot(&stacks->function_numbers, name_number, module_number);

	if (!slot->number) {
		column_add_text(&stacks->names, name);
		column_add_text(&stacks->modules, module);
		slot->number = ++stacks->function_count;
	}
	return (uint32_t)slot->number - 1;
}

static uint32_t site_number(struct page_stacks *stacks, struct page_site site)
{
	union map_value *slot =
		map_slot(&stacks->site_numbers, (uint64_t)site.function << 32 | site.flags,
			 (uintptr_t)site.frame);

	if (!slot->number) {
		*VECTOR_ADD(&stacks->sites) = site;
		slot->number = stacks->sites.count;
	}
	return (uint32_t)slot->number - 1;
}

static struct page_site site_of(struct page_stacks *stacks, const struct frame *frame)
{
	struct label_buffer buffer;
	const char *name = function_label(frame->function, &buffer);

	if (frame->cut)
		return (struct page_site){ function_number(stacks, name, ""), SITE_CUT, NULL };
	return (struct page_site){
		.function = function_number(stacks, name, module_label(frame->function->module)),
		.flags = (frame->kernel ? SITE_KERNEL : 0) | (frame->inlined ? SITE_INLINED : 0) |
			 (frame->guessed ? SITE_GUESSED : 0),
		.frame = stacks->by_address ? frame : NULL,
	};
}

static uint32_t enter_frame(void *context, uint32_t parent, const struct frame *frame)
{
	struct page_stacks *stacks = context;
	uint32_t *known = BY_ID(&stacks->site_of_frame, frame->id);

	if (!*known)
		*known = 1 + site_number(stacks, site_of(stacks, frame));
	return call_tree_child(&stacks->tree, parent, *known - 1);
}

uint32_t page_stacks_add(struct page_stacks *stacks, const struct resolved *item)
{
	if (!item->stack.count)
		return CALL_TREE_ROOT;
	return call_tree_add_stack(&stacks->tree, CALL_TREE_ROOT, item->thread, &item->stack,
				   enter_frame, stacks);
}

uint32_t page_stacks_add_label(struct page_stacks *stacks, uint32_t stack, const char *name,
			       const char *module)
{
	struct page_site site = { function_number(stacks, name, module), SITE_LABEL, NULL };

	return call_tree_child(&stacks->tree, stack, site_number(stacks, site));
}

/* The root is left out. Most nodes follow their parents, so only the others get a row in `forks`.
 */
static void write_tree(const struct call_tree *tree, struct page_data *data)
{
	struct data_column sites = { 0 }, forks = { 0 }, parents = { 0 };

	for (size_t number = 1; number < tree->nodes.count; number++) {
		struct call_node node = tree->nodes.items[number];

		column_add_number(&sites, node.key);
		if (node.parent == number - 1)
			continue;
		column_add_step(&forks, number);
		column_add_step(&parents, node.parent);
	}
	page_data_take(data, "nodes", "site", &sites);
	page_data_take(data, "forks", "node", &forks);
	page_data_take(data, "forks", "parent", &parents);
}

void page_stacks_finish(struct page_stacks *stacks, struct page_data *data)
{
	struct data_column functions = { 0 }, flags = { 0 };

	for (size_t i = 0; i < stacks->sites.count; i++) {
		column_add_step(&functions, stacks->sites.items[i].function);
		column_add_number(&flags, stacks->sites.items[i].flags);
	}
	page_data_take(data, "functions", "name", &stacks->names);
	page_data_take(data, "functions", "module", &stacks->modules);
	page_data_take(data, "sites", "function", &functions);
	page_data_take(data, "sites", "flags", &flags);
	write_tree(&stacks->tree, data);

	call_tree_free(&stacks->tree);
	free(stacks->sites.items);
	free(stacks->site_of_frame.items);
	map_free(&stacks->site_numbers);
	map_free(&stacks->function_numbers);
	string_pool_free(&stacks->labels);
}

#include "host/unwind/book/rule_book.h"

#include "host/unwind/book/derive.h"
#include "host/unwind/code/inspect.h"

static const struct rule unknown = { .kind = RULE_UNKNOWN };
static const struct rule missing = { .kind = RULE_MISSING };

struct rule_book *rule_book_create(bool never_remembers)
{
	struct rule_book *book = HEAP_NEW(struct rule_book);

	book->never_remembers = never_remembers;
	book->explorer = explorer_create();
	return book;
}

static void close_tables(void *tables)
{
	module_tables_close(tables);
}

void rule_book_destroy(struct rule_book *book)
{
	table_reader_free(&book->reader);
	map_free_values(&book->modules, close_tables);
	map_free(&book->rules);
	map_free_values(&book->distinct, free);
	explorer_destroy(book->explorer);
	free(book);
}

/* Tables are keyed by a module's image, not by the module, since its files may turn up late. */
static struct module_tables *tables_of(struct rule_book *book, struct module *module,
				       const struct unwind_target *target)
{
	struct elf_image *image = module_layout_image(module);
	struct module_tables *tables =
		map_get(&book->modules, (uintptr_t)image, (uintptr_t)target).pointer;

	if (tables || !image)
		return tables;
	if (unwind_target_of(elf_image_arch(image)) != target)
		return NULL;
	tables = module_tables_open(module, target, &book->reader);
	map_slot(&book->modules, (uintptr_t)image, (uintptr_t)target)->pointer = tables;
	return tables;
}

bool rule_book_place(struct rule_book *book, const struct process_view *process,
		     struct mapping *mapping, const struct frame_state *frame,
		     struct module_place *place)
{
	if (!mapping || mapping->module->kind == MODULE_ANONYMOUS ||
	    !mapping_link_address(mapping, frame->pc - frame->after_call, &place->address))
		return false;
	place->module = tables_of(book, mapping->module, process->target);
	place->address += frame->after_call;
	place->after_call = frame->after_call;
	if (place->module && process->target->isa_bit)
		place->address |= frame->is_compact ||
				  (!frame->after_call && !process->target->samples_have_isa_bit &&
				   is_compact_code(place->module, place->address));
	return place->module;
}

/* Most addresses share their rule with many others. */
const struct rule *rule_book_keep(struct rule_book *book, const struct rule *rule)
{
	return map_keep_bytes(&book->distinct, rule, rule_size(rule));
}

static const struct rule *rule_at(struct rule_book *book, const struct module_place *place)
{
	union map_value *known = map_slot(&book->rules, place->address,
					  (uintptr_t)place->module | place->after_call);
	struct rule rule;

	if (!known->pointer || book->never_remembers) {
		derive_rule(book->explorer, place, &rule);
		known->pointer = (void *)rule_book_keep(book, &rule);
	}
	return known->pointer;
}

struct rule_site rule_book_look_up(struct rule_book *book, const struct process_view *process,
				   const struct frame_state *frame)
{
	struct rule_site site = { address_space_find(process->space, frame->pc - frame->after_call),
				  &missing };
	struct module_place place;

	if (rule_book_place(book, process, site.mapping, frame, &place))
		site.rule = rule_at(book, &place);
	else if (site.mapping && site.mapping->module->kind == MODULE_ANONYMOUS)
		site.rule = &unknown;
	return site;
}

#include "host/resolve/stages/variables/object.h"

#include <dwarf.h>

#include "base/text.h"
#include "host/resolve/stages/variables/integer.h"
#include "host/unwind/book/derive.h"
#include "host/unwind/book/rule_book.h"

#define MAX_NESTING 16

/* The viewpoint of a probe. No register or memory is known yet, so every answer is a formula. */
struct probe_view {
	struct viewpoint view;
	struct module *module;
};

static bool get_register(const struct viewpoint *view, unsigned number, struct formula *out)
{
	*out = (struct formula){ .root = FROM_REGISTER, .number = number };
	return arch_register_by_dwarf(view->arch, number);
}

static bool get_cfa(const struct viewpoint *view, struct formula *out)
{
	struct mapping mapping = { .module = ((const struct probe_view *)view)->module,
				   .bias_known = true };
	const struct process_view process = { .target = unwind_target_of(view->arch) };
	uint64_t linked = debug_info_linked(module_debug_info(mapping.module), view->address);
	const struct symbol *function = module_symbol_at(mapping.module, linked);
	const struct frame_state frame = { .pc = linked,
					   .is_compact = function && function->thumb };
	struct rule_book *book = rule_book_create(false);
	struct rule rule = { .kind = RULE_UNKNOWN };
	struct module_place place;

	if (process.target && rule_book_place(book, &process, &mapping, &frame, &place))
		derive_rule(book->explorer, &place, &rule);
	rule_book_destroy(book);
	if (rule.kind < RULE_TABLE || !get_register(view, rule.cfa.base, out))
		return false;
	out->addend = (uint64_t)(int64_t)rule.cfa.offset;
	return rule.cfa.kind == TERM_SUM || (rule.cfa.kind == TERM_LOAD && formula_read(out));
}

static bool read_word(const struct viewpoint *view, unsigned size, struct formula *address)
{
	return size == view->arch->word_size && formula_read(address);
}

static struct probe_view view_from(const struct c_context *context, struct die_list *variables)
{
	struct debug_info *info = module_debug_info(context->module);
	const struct code_place *place = context->place;
	struct probe_view probe = { { .arch = elf_image_arch(module_layout_image(context->module)),
				      .address = place ? place->address : 0,
				      .shift = debug_info_shift(info),
				      .get_register = get_register,
				      .get_cfa = get_cfa,
				      .read = read_word },
				    context->module };
	struct debug_unit *unit = place ? debug_info_unit_at(info, place->address) : NULL;
	struct debug_function *function =
		unit ? debug_info_function_at(info, unit, place->address) : NULL;
	uint64_t entry;

	if (!function)
		return probe;

	Dwarf_Die instance = place->instance;

	probe.view.function = function->die;
	probe.view.at_entry =
		scope_entry(&function->die, &entry) &&
		debug_info_linked(info, entry) == debug_info_linked(info, place->address);
	scope_add_variables(&instance, place->address, variables);
	return probe;
}

static int follow_reference(struct object *object, struct error *err)
{
	return object->type.kind == TYPE_REFERENCE ? object_element(object, 0, err) : 0;
}

static int fail_to_find(const struct c_context *context, const char *name,
			const struct die_list *variables, struct error *err)
{
	fail(err, "there is no variable '%s' here\n%s", name,
	     !context->place	     ? "for a local one, give BINARY:FUNCTION"
	     : variables->dies.count ? "the local ones are"
				     : "it has no local ones");
	for (size_t i = 0; i < min_u64(variables->dies.count, 24); i++)
		error_append(err, "%s %s", i ? "," : "", dwarf_diename(&variables->dies.items[i]));
	return -1;
}

static int fail_to_locate(enum location_result result, const char *name, struct error *err)
{
	if (result == LOCATION_OPTIMIZED_OUT)
		return fail(err, "'%s' is optimized out here\ntry another line, or build with -Og",
			    name);
	if (result == LOCATION_THREAD_LOCAL)
		return fail(err, "'%s' is thread-local, which a fetch cannot reach", name);
	if (result == LOCATION_AFTER_PROLOGUE)
		return fail(err, "'%s' has no place yet at the function's entry\ngive a line",
			    name);
	return fail(err,
		    "'%s' is computed here, or is in a register that samples lack\n"
		    "try another line, or build with -Og",
		    name);
}

int object_of_variable(const struct c_context *context, const char *name, struct object *object,
		       struct c_fetch *fetch, struct error *err)
{
	struct die_list variables = { 0 };
	struct probe_view probe = view_from(context, &variables);
	Dwarf_Die variable = { 0 };
	int result = 0;

	for (size_t i = 0; i < variables.dies.count; i++) {
		if (text_equal(dwarf_diename(&variables.dies.items[i]), name))
			variable = variables.dies.items[i];
	}
	if (!variable.addr && !scope_find_global(module_debug_info(context->module),
						 &probe.view.function, name, &variable))
		result = fail_to_find(context, name, &variables, err);
	free(variables.dies.items);
	if (result)
		return -1;
	*object = (struct object){ .type = type_of(&variable),
				   .big_endian = probe.view.arch->big_endian };

	enum location_result found = locate_variable(&probe.view, &variable, &object->location);

	fetch->needs_prologue = found == LOCATION_AFTER_PROLOGUE;
	fetch->is_local = object->location.pieces[0].formula.root != FROM_BINARY;
	return found == LOCATION_FOUND ? follow_reference(object, err)
				       : fail_to_locate(found, name, err);
}

/* Also looks in base classes and anonymous members. `names` collects those that it passes. */
static bool find_member(const struct type *record, const char *name, unsigned nesting,
			struct type_member *found, struct error *names)
{
	for (struct type_member member = { 0 }; type_next_member(record, &member);) {
		if (member.name && text_equal(member.name, name)) {
			*found = member;
			return true;
		}
		if (member.name) {
			error_append(names, " %s", member.name);
		} else if (member.type.kind == TYPE_RECORD && nesting < MAX_NESTING &&
			   find_member(&member.type, name, nesting + 1, found, names)) {
			found->offset += member.offset;
			return true;
		}
	}
	return false;
}

int object_member(const struct c_context *context, struct object *object, const char *name,
		  struct error *err)
{
	struct type_member member;

	if (object->type.kind == TYPE_POINTER)
		return fail(err, "'%s' follows a pointer\nwrite -> before it", name);
	if (object->type.kind != TYPE_RECORD)
		return fail(err, "there is no member '%s': what comes before it is no struct",
			    name);

	const char *record = dwarf_diename(&object->type.die);

	if (!scope_complete_type(module_debug_info(context->module), &object->type.die))
		return fail(err, "the debug information does not define struct %s",
			    record ? record : "");
	fail(err, "no such member '%s' in %s\nits members are", name,
	     record ? record : "the struct");
	if (!find_member(&object->type, name, 0, &member, err))
		return -1;
	object->type = member.type;
	object->offset += member.offset;
	object->shift = member.shift;
	object->width = member.width;
	return follow_reference(object, err);
}

int object_formula(const struct object *object, struct formula *formula, unsigned *shift,
		   struct error *err)
{
	uint64_t offset = object->offset;
	const struct variable_piece *piece = location_piece(&object->location, &offset);
	uint64_t size =
		object->width ? bit_field_size(object->shift, object->width) : object->type.size;

	if (!piece || (piece->kind != PIECE_MEMORY && offset >= sizeof(uint64_t) &&
		       offset >= piece->bytes.size))
		return fail(err,
			    "that part is optimized out here\ntry another line, or build with -Og");
	if (piece->size != UINT64_MAX && piece->size - offset < size)
		return fail(err, "it is spread over several places here\nfetch its members");
	*formula = piece->formula;
	*shift = 0;
	if (piece->kind == PIECE_MEMORY)
		formula->addend += offset;
	else if (piece->kind == PIECE_VALUE)
		*shift = 8 * (unsigned)(object->big_endian ? piece->size - offset - size : offset);
	else if (offset < piece->bytes.size)
		formula->addend =
			integer_of((struct bytes){ piece->bytes.data + offset,
						   min_u64(piece->bytes.size - offset, size) },
				   object->big_endian);
	return piece->kind == PIECE_MEMORY ? PIECE_MEMORY : PIECE_VALUE;
}

int object_pointee(struct object *object, struct error *err)
{
	struct variable_piece pointee = { PIECE_MEMORY, .size = UINT64_MAX };
	unsigned shift;
	int kind = object_formula(object, &pointee.formula, &shift, err);

	if (kind < 0)
		return -1;
	if (kind == PIECE_MEMORY && !formula_read(&pointee.formula))
		return fail(err, "it takes more than %d dereferences", FORMULA_MAX_DEPTH);
	*object =
		(struct object){ .location = { 1, { pointee } }, .big_endian = object->big_endian };
	return 0;
}

int object_element(struct object *object, int64_t index, struct error *err)
{
	enum type_kind kind = object->type.kind;

	if (kind != TYPE_ARRAY && kind != TYPE_POINTER && kind != TYPE_REFERENCE)
		return fail(err, "it follows something that is no pointer or array");

	struct type element = type_inner(&object->type);

	if (element.kind == TYPE_UNKNOWN || (index && !element.size))
		return fail(err, "it follows a pointer to void, or to a type of unknown size");
	/* An array of one element may be a flexible array at the end of its struct. */
	if (kind == TYPE_ARRAY && object->type.count > 1 && (uint64_t)index >= object->type.count)
		return fail(err, "the index is outside the array, which has %llu elements",
			    (unsigned long long)object->type.count);
	if (kind != TYPE_ARRAY && object_pointee(object, err))
		return -1;
	object->type = element;
	object->offset += (uint64_t)index * element.size;
	return 0;
}

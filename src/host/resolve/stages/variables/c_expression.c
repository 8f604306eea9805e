#include "host/resolve/stages/variables/c_expression.h"

#include <inttypes.h>

#include "base/text.h"
#include "host/module/names/elf_symbols.h"
#include "host/resolve/stages/variables/integer.h"
#include "host/resolve/stages/variables/object.h"

#define MAX_NESTING 32
#define LONGEST_BYTES 256

struct c_parser {
	const struct c_context *context;
	const char *text;
	const char *next;
	struct c_fetch *fetch;
	struct object object;
	struct error *err;
};

static bool take(struct c_parser *parser, const char *word)
{
	const char *rest = text_after(parser->next += strspn(parser->next, " \t"), word);

	if (rest)
		parser->next = rest;
	return rest;
}

static int refuse(const struct c_parser *parser, const char *problem)
{
	return fail_with_caret(parser->err, parser->text, parser->next, problem);
}

/* The name may be qualified, as in a::b. */
static int take_name(struct c_parser *parser, char *name, size_t size)
{
	const char *start = parser->next += strspn(parser->next, " \t");

	do {
		size_t length = identifier_length(parser->next);

		if (!length)
			return refuse(parser, "expected a name");
		text_copy(parser->fetch->name, min_u64(length + 1, sizeof(parser->fetch->name)),
			  parser->next);
		parser->next += length;
	} while (text_after(parser->next, "::") && take(parser, "::"));
	text_copy(name, min_u64((size_t)(parser->next - start) + 1, size), start);
	return 0;
}

static int take_index(struct c_parser *parser)
{
	char *end;
	int64_t index = strtoll(parser->next, &end, 0);

	if (end == parser->next)
		return refuse(parser, "expected a number: an index must be constant");
	parser->next = end;
	if (!take(parser, "]"))
		return refuse(parser, "expected ']'");
	return object_element(&parser->object, index, parser->err);
}

static int take_postfixes(struct c_parser *parser)
{
	char name[256];

	for (;;) {
		bool arrow = take(parser, "->");

		if (arrow || take(parser, ".")) {
			if (take_name(parser, name, sizeof(name)) ||
			    (arrow && object_element(&parser->object, 0, parser->err)) ||
			    object_member(parser->context, &parser->object, name, parser->err))
				return -1;
		} else if (!take(parser, "[")) {
			return 0;
		} else if (take_index(parser)) {
			return -1;
		}
	}
}

static int take_expression(struct c_parser *parser, unsigned nesting)
{
	char name[256];

	if (nesting == MAX_NESTING)
		return refuse(parser, "it is nested too deeply");
	if (take(parser, "*"))
		return take_expression(parser, nesting + 1)
			       ? -1
			       : object_element(&parser->object, 0, parser->err);
	if (!take(parser, "(")) {
		if (take_name(parser, name, sizeof(name)) ||
		    object_of_variable(parser->context, name, &parser->object, parser->fetch,
				       parser->err))
			return -1;
	} else if (take_expression(parser, nesting + 1)) {
		return -1;
	} else if (!take(parser, ")")) {
		return refuse(parser, "expected ')'");
	}
	return take_postfixes(parser);
}

static bool is_unique(struct module *module, const struct symbol *symbol)
{
	struct elf_symbols symbols = elf_symbols_static(module_debug_image(module));

	for (size_t i = 0; i < symbols.count; i++) {
		struct elf_symbol other = elf_symbols_at(&symbols, i);

		if (other.name && other.value != symbol->address &&
		    text_equal(other.name, symbol->name))
			return false;
	}
	return !strpbrk(symbol->name, "+-:()/ @");
}

static void print_global(const struct c_context *context, uint64_t address, char *out, size_t size)
{
	const char *prefix = context->global_prefix;
	const struct symbol *symbol =
		prefix ? module_data_symbol_at(context->module, address) : NULL;

	if (!symbol || !is_unique(context->module, symbol))
		text_format(out, size, "@%s0x%" PRIx64, prefix ? prefix : "", address);
	else if (address == symbol->address)
		text_format(out, size, "@%s%s", prefix, symbol->name);
	else
		text_format(out, size, "@%s%s+%" PRIu64, prefix, symbol->name,
			    address - symbol->address);
}

/*
 * Prints a formula as a fetch's operand. The formula must have no addend, unless it is just a
 * number.
 */
static void print_formula(const struct c_context *context, const struct formula *formula, char *out,
			  size_t size)
{
	const struct arch *arch = elf_image_arch(module_layout_image(context->module));
	unsigned level = 0;

	if (formula->root == FROM_BINARY)
		print_global(context, formula->offsets[level++], out, size);
	else if (formula->root == FROM_REGISTER)
		text_format(out, size, "%%%s", arch_register_by_dwarf(arch, formula->number)->name);
	else
		text_format(out, size, "\\%" PRId64, (int64_t)formula->addend);
	for (; level < formula->depth; level++) {
		uint64_t offset = formula->offsets[level];
		char *inner = heap_text(out);

		text_format(out, size, "%+" PRId64 "(%s)",
			    arch->word_size == 8 ? (int64_t)offset : (int32_t)offset, inner);
		free(inner);
	}
}

static void print_type(const struct object *object, bool in_memory, unsigned shift, char *out,
		       size_t size)
{
	enum type_kind kind = object->type.kind;
	unsigned bits = 8 * (unsigned)min_u64(object->type.size, LONGEST_BYTES);
	unsigned width = object->width ? object->width : bits;
	unsigned container = 8;
	unsigned touched = 8 * bit_field_size(object->shift, width);

	while (container < shift + touched)
		container *= 2;
	/* In memory, the container starts with the object's first byte. */
	shift += bits_below(object->shift, width, in_memory ? container : touched,
			    object->big_endian);
	if (kind == TYPE_ARRAY || kind == TYPE_RECORD || container > 64)
		text_format(out, size, "bytes[%u]", bits / 8);
	else if (shift || width != container)
		text_format(out, size, "%sb%u@%u/%u", kind == TYPE_SIGNED ? "s" : "", width, shift,
			    container);
	else
		text_format(out, size, "%c%u",
			    kind == TYPE_SIGNED	    ? 's'
			    : kind == TYPE_UNSIGNED ? 'u'
						    : 'x',
			    bits);
}

static bool is_text(const struct type *type)
{
	return (type->kind == TYPE_POINTER || type->kind == TYPE_ARRAY) && type_inner(type).is_char;
}

/* A smaller integer type asks for a number's lowest bytes, which big-endian memory has last. */
static uint64_t bytes_above(const struct object *object, const char *type)
{
	uint64_t size =
		type && type[0] && strchr("usx", type[0]) ? strtoul(type + 1, NULL, 10) / 8 : 0;
	bool is_number = object->type.kind != TYPE_ARRAY && object->type.kind != TYPE_RECORD;

	return object->big_endian && is_number && !object->width && size && size < object->type.size
		       ? object->type.size - size
		       : 0;
}

/* `type` is the one that the user wrote, or NULL. */
static int print_fetch(struct c_parser *parser, const char *type)
{
	struct object *object = &parser->object;
	struct c_fetch *fetch = parser->fetch;
	struct formula formula;
	unsigned shift;

	if (!type && is_text(&object->type))
		type = "string";

	bool is_memory_type = type && (text_equal(type, "string") || text_after(type, "bytes["));

	/* Through a pointer, these types mean what it points to. */
	if (is_memory_type && object->type.kind == TYPE_POINTER &&
	    object_pointee(object, parser->err))
		return -1;

	int piece = object_formula(object, &formula, &shift, parser->err);

	if (piece < 0)
		return -1;
	if (piece == PIECE_MEMORY)
		formula.addend += bytes_above(object, type);
	if (piece == PIECE_MEMORY && !formula_read(&formula))
		return fail(parser->err, "it takes more than %d dereferences", FORMULA_MAX_DEPTH);
	if ((formula.addend && (formula.root != FROM_ZERO || formula.depth)) ||
	    (formula.root == FROM_BINARY && !formula.depth))
		return fail(parser->err,
			    "it is optimized out here: its value would have to be computed\n"
			    "try another line, or build with -Og");
	print_formula(parser->context, &formula, fetch->operand, sizeof(fetch->operand));
	if (type)
		text_copy(fetch->type, sizeof(fetch->type), type);
	else if (object->type.size)
		print_type(object, piece == PIECE_MEMORY, shift, fetch->type, sizeof(fetch->type));
	if (!fetch->type[0] || (piece != PIECE_MEMORY && text_after(fetch->type, "bytes[")))
		return fail(parser->err,
			    "it is no single value here\nfetch a member or an element");
	return 0;
}

int c_expression_translate(const struct c_context *context, const char *text, struct c_fetch *fetch,
			   struct error *err)
{
	struct c_parser parser = { context, text, text, fetch, .err = err };

	*fetch = (struct c_fetch){ 0 };

	int result = take_expression(&parser, 0);
	bool typed = !result && take(&parser, ":");

	if (!result && !typed && *parser.next)
		result = refuse(&parser, "expected ->, '.', '[' or the end");
	if (!result)
		result = print_fetch(&parser, typed ? parser.next : NULL);
	if (result && !err->usage)
		error_prefix(err, "%s", text);
	return result;
}

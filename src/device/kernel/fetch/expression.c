#include "device/kernel/fetch/expression.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "base/text.h"

/* After a problem it reads on from an empty text, so that the caller checks once. */
struct fetch_parser {
	const char *next;
	const struct arch *arch;
	struct fetch *fetch;
	const char *problem;
	const char *fault;
};

static void refuse(struct fetch_parser *parser, const char *at, const char *problem)
{
	if (!parser->problem) {
		parser->problem = problem;
		parser->fault = at;
	}
	parser->next = "";
}

static bool take(struct fetch_parser *parser, const char *word)
{
	const char *rest = text_after(parser->next, word);

	if (rest)
		parser->next = rest;
	return rest;
}

static void expect(struct fetch_parser *parser, const char *word, const char *problem)
{
	if (!take(parser, word))
		refuse(parser, parser->next, problem);
}

static uint64_t take_number(struct fetch_parser *parser, uint64_t least, uint64_t most)
{
	const char *start = parser->next;
	char *end;

	errno = 0;

	uint64_t number = strtoull(start, &end, text_after(start, "0x") ? 16 : 10);

	parser->next = end;
	if (!isdigit((unsigned char)*start))
		refuse(parser, start, "expected a number");
	else if (errno || number < least || number > most)
		refuse(parser, start, "this number is out of range");
	return parser->problem ? least : number;
}

static bool has_offset(const struct fetch_parser *parser)
{
	return (*parser->next == '+' && parser->next[1] != '%') || *parser->next == '-';
}

static int32_t take_offset(struct fetch_parser *parser)
{
	bool negative = *parser->next++ == '-';
	int32_t size = (int32_t)take_number(parser, 0, INT32_MAX / 2);

	return negative ? -size : size;
}

static struct arch_register_part take_register(struct fetch_parser *parser)
{
	struct arch_register_part part = { 0 };
	size_t length = identifier_length(parser->next);
	char name[16];

	text_copy_part(name, sizeof(name), parser->next, length);
	if (!arch_register_part(parser->arch, name, &part))
		refuse(parser, parser->next, "no such register; --user-regs=? lists them");
	else
		parser->next += length;
	/* As in the kernel's syntax, "ax" is the whole register. */
	if (part.whole && text_equal(name, part.whole->name))
		part.size = parser->arch->word_size;
	return part;
}

static void take_global(struct fetch_parser *parser, struct fetch_global *global)
{
	const char *slash = strrchr(parser->next, '/');
	const char *colon = slash ? strchr(slash, ':') : NULL;

	if (colon) {
		text_copy_part(global->binary, PATH_SIZE, parser->next,
			       (size_t)(colon - parser->next));
		parser->next = colon + 1;
	}

	size_t length = strcspn(parser->next, "+-:()/ ");

	text_copy_part(global->symbol, SYMBOL_SIZE, parser->next, length);
	if (!length)
		refuse(parser, parser->next, "expected [BINARY:]SYMBOL");
	parser->next += length;
	global->end = parser->next;
	parser->fetch->root = ROOT_GLOBAL;
	parser->fetch->offsets[parser->fetch->depth++] =
		has_offset(parser) ? take_offset(parser) : 0;
}

/* Returns the part of a register that it names, if it does. */
static struct arch_register_part take_root(struct fetch_parser *parser, struct fetch_global *global)
{
	struct fetch *fetch = parser->fetch;
	struct arch_register_part part = { .size = parser->arch->word_size };

	if (take(parser, "%")) {
		part = take_register(parser);
		fetch->root = ROOT_REGISTER;
		fetch->base = part.whole;
	} else if (take(parser, "$arg")) {
		fetch->root = ROOT_ARGUMENT;
		fetch->number = take_number(parser, 1, FETCH_MAX_ITEMS);
	} else if (take(parser, "$retval")) {
		fetch->root = ROOT_RETURN_VALUE;
	} else if (take(parser, "\\")) {
		fetch->root = ROOT_CONSTANT;
		fetch->number = take(parser, "-") ? -take_number(parser, 0, UINT64_MAX)
						  : take_number(parser, 0, UINT64_MAX);
	} else if (take(parser, "@")) {
		take_global(parser, global);
	} else {
		expect(parser, "?", "expected %REGISTER, $argN, $retval, @SYMBOL or +N(...)");
	}
	if (take(parser, "+%")) {
		fetch->index = take_register(parser).whole;
		if (take(parser, "*"))
			fetch->scale = (uint8_t)__builtin_ctzll(take_number(parser, 1, 8));
	}
	return part;
}

static void take_bits(struct fetch_parser *parser, const char *type)
{
	uint64_t bits = take_number(parser, 0, UINT64_MAX);

	parser->fetch->item.size = (uint16_t)(bits / 8);
	if (bits != 8 && bits != 16 && bits != 32 && bits != 64)
		refuse(parser, type, "a number has 8, 16, 32 or 64 bits");
}

/* As the kernel's bWIDTH@SHIFT/BITS; with an s before it, it is signed. */
static void take_bit_field(struct fetch_parser *parser, const char *type)
{
	struct fetch_item *item = &parser->fetch->item;

	item->width = (uint8_t)take_number(parser, 1, 64);
	expect(parser, "@", "expected '@'");
	item->shift = (uint8_t)take_number(parser, 0, 63);
	expect(parser, "/", "expected '/'");
	take_bits(parser, type);
	if (item->shift + item->width > 8 * item->size)
		refuse(parser, type, "this number is out of range");
}

static void take_type(struct fetch_parser *parser)
{
	static const char letters[] = "xus"; /* by enum fetch_kind */
	struct fetch_item *item = &parser->fetch->item;
	const char *type = parser->next;

	if (take(parser, "string")) {
		item->kind = FETCH_STRING;
		item->size = FETCH_MAX_SIZE;
	} else if (take(parser, "bytes[")) {
		item->kind = FETCH_BYTES;
		item->size = (uint16_t)take_number(parser, 1, FETCH_MAX_SIZE);
		expect(parser, "]", "expected ']'");
	} else if ((*type == 'b' && isdigit((unsigned char)type[1])) || text_after(type, "sb")) {
		item->kind = take(parser, "s") ? FETCH_SIGNED : FETCH_UNSIGNED;
		parser->next++;
		take_bit_field(parser, type);
	} else if (*type && strchr(letters, *type) && isdigit((unsigned char)type[1])) {
		item->kind = (uint8_t)(strchr(letters, *parser->next++) - letters);
		take_bits(parser, type);
	} else {
		refuse(parser, type, "expected u8..u64, s8..s64, x8..x64, string or bytes[N]");
	}
	if (item->kind >= FETCH_STRING && !parser->fetch->depth)
		refuse(parser, type, "this type needs memory: write +0(EXPR)");
}

static void take_expression(struct fetch_parser *parser, struct fetch_global *global)
{
	struct fetch *fetch = parser->fetch;
	int32_t offsets[FETCH_MAX_DEPTH];
	size_t open = 0;

	while (has_offset(parser) && open < FETCH_MAX_DEPTH) {
		offsets[open++] = take_offset(parser);
		expect(parser, "(", "expected '('");
	}
	if (has_offset(parser))
		refuse(parser, parser->next, "more than 8 dereferences");

	struct arch_register_part part = take_root(parser, global);

	while (open) {
		fetch->offsets[fetch->depth++] = offsets[--open];
		expect(parser, ")", "expected ')'");
	}
	fetch->item.size = fetch->depth ? parser->arch->word_size : part.size;
	fetch->typed = take(parser, ":");
	if (fetch->typed)
		take_type(parser);
	if (part.shift && !fetch->depth) {
		fetch->item.shift = fetch->item.width = part.shift;
		fetch->item.size = 2;
	}
}

int fetch_parse(const char *text, const struct arch *arch, struct fetch *fetch,
		struct fetch_global *global, struct error *err)
{
	struct fetch_parser parser = { .next = text + strspn(text, " \t"),
				       .arch = arch,
				       .fetch = fetch };
	size_t length = identifier_length(parser.next);

	*fetch = (struct fetch){ 0 };
	global->binary[0] = global->symbol[0] = '\0';
	if (!length || length >= FETCH_NAME_SIZE) {
		refuse(&parser, parser.next, "expected NAME=, of up to 31 letters and digits");
	} else {
		text_copy(fetch->item.name, length + 1, parser.next);
		parser.next += length;
	}
	expect(&parser, "=", "expected '='");
	take_expression(&parser, global);
	if (parser.next[strspn(parser.next, " \t\r\n")])
		refuse(&parser, parser.next, "unexpected text");
	return parser.problem ? fail_with_caret(err, text, parser.fault, parser.problem) : 0;
}

#include "device/features/probes/sdt_operand.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/text.h"
#include "device/kernel/fetch/expression.h"

#define MAX_ARGUMENTS 16
#define OPERAND_SIZE 256
#define WORD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."

/*
 * In every syntax an operand is a sum of numbers, a symbol and up to two registers, and brackets
 * make it an address. So one reader serves all: it collects the terms and passes over the rest.
 */
struct operand {
	const struct binary *binary;
	char registers[2][8];
	size_t register_count;
	uint64_t sum;
	uint64_t scale;
	bool has_symbol;
	bool in_brackets;
	bool symbol_is_whole; /* the first register only says where the binary is */
	bool unknown;
};

static void add_register(struct operand *operand, const char *name)
{
	const struct arch *arch = operand->binary->arch;
	const struct arch_register *found = arch_register_by_name(arch, name);

	operand->symbol_is_whole |= found && found->perf == arch->pc;
	if (!found || operand->register_count == COUNT_OF(operand->registers))
		operand->unknown = true;
	else
		text_copy(operand->registers[operand->register_count++],
			  sizeof(*operand->registers), name);
}

static void add_word(struct operand *operand, const char *word, char before)
{
	const struct binary *binary = operand->binary;
	bool att = binary->arch->sdt_syntax == ARCH_SDT_ATT;
	struct binary_symbol found[2];

	if (before == '$' && binary->arch->sdt_syntax == ARCH_SDT_MIPS) {
		char name[8];

		text_format(name, sizeof(name), isdigit((unsigned char)*word) ? "r%s" : "%s", word);
		if (!text_equal(word, "0"))
			add_register(operand, name);
	} else if (isdigit((unsigned char)*word)) {
		uint64_t number = strtoull(word, NULL, 0);

		if (att && before == ',')
			operand->scale = number;
		else if (operand->register_count == 2)
			operand->scale = bit(number & 3);
		else
			operand->sum += before == '-' ? -number : number;
	} else if (text_equal(word, "GOTOFF") || text_equal(word, "lo12") ||
		   (before == '%' && text_equal(word, "lo"))) {
		operand->symbol_is_whole = true;
	} else if (att ? before == '%' : arch_register_by_name(binary->arch, word) != NULL) {
		operand->unknown |= before == '-';
		add_register(operand, word);
	} else if (!att && (text_equal(word, "lsl") || text_equal(word, "zero") ||
			    text_equal(word + 1, "zr"))) {
		/* They add nothing. */
	} else if (!operand->has_symbol && before != '-' &&
		   binary_find_symbols(binary, word, false, found, COUNT_OF(found)) == 1) {
		operand->has_symbol = true;
		operand->sum += found->address;
	} else {
		operand->unknown = true;
	}
}

static void read_terms(struct operand *operand, const char *text)
{
	char before = '\0';

	while (*text) {
		size_t length = strspn(text, WORD_LETTERS);
		char word[OPERAND_SIZE];

		if (length) {
			text_copy(word, length + 1, text);
			add_word(operand, word, before);
			text += length;
			continue;
		}
		operand->in_brackets |= *text == '(' || *text == '[';
		if (*text != ' ')
			before = *text;
		text++;
	}
}

static void print_expression(const struct operand *operand, bool constant, char *out, size_t size)
{
	const char *first = operand->registers[operand->symbol_is_whole];
	const char *second = operand->symbol_is_whole ? "" : operand->registers[1];
	bool indexes = *second || (*first && (operand->has_symbol || operand->scale));
	long long sum = (long long)operand->sum;
	char index[24] = "";

	if (indexes)
		text_format(index, sizeof(index), "+%%%s*%u", *second ? second : first,
			    operand->scale ? (unsigned)operand->scale : 1);
	if (!operand->in_brackets && *first)
		text_format(out, size, "%%%s", first);
	else if (!operand->in_brackets && constant)
		text_format(out, size, "\\%lld", sum);
	else if (operand->has_symbol)
		text_format(out, size, *second ? "?" : "@0x%llx%s", sum, index);
	else if (*first && (*second || !indexes))
		text_format(out, size, "%+lld(%%%s%s)", sum, first, index);
	else
		text_format(out, size, "+0(\\%lld%s)", sum, index);
}

/* [-]SIZE[f]@OPERAND */
static void translate(const struct binary *binary, const char *text, unsigned number, char *out,
		      size_t size)
{
	const struct arch *arch = binary->arch;
	struct operand operand = { .binary = binary };
	size_t prefix = strspn(text, "-0123456789f");
	long long bytes = text[prefix] == '@' ? strtoll(text, NULL, 10) : -arch->word_size;
	int kind = text[prefix] == '@' && memchr(text, 'f', prefix) ? 'x' : bytes < 0 ? 's' : 'u';
	uint64_t width = bytes < 0 ? -(uint64_t)bytes : (uint64_t)bytes;
	char expression[80];
	struct fetch_global global;
	struct fetch fetch;
	struct error ignored;

	text += text[prefix] == '@' ? prefix + 1 : 0;
	read_terms(&operand, text);
	print_expression(&operand, arch->sdt_syntax != ARCH_SDT_ATT || *text == '$', expression,
			 sizeof(expression));
	/* Of a pair of registers, the note names only the first. */
	if (*expression == '%')
		width = min_u64(width, arch->word_size);
	text_format(out, size, "arg%u=%s:%c%u", number, expression, kind, 8 * (unsigned)width);
	if (operand.unknown || !*text || (operand.symbol_is_whole && !operand.has_symbol) ||
	    fetch_parse(out, arch, &fetch, &global, &ignored))
		text_format(out, size, "arg%u=?", number);
}

void sdt_translate_operands(const struct binary *binary, const char *operands, char *out,
			    size_t size)
{
	size_t used = 0;

	*out = '\0';
	for (unsigned number = 1; number <= MAX_ARGUMENTS; number++) {
		char operand[OPERAND_SIZE], fetch[128];
		size_t length = 0;

		operands += strspn(operands, " ");
		/* A space ends an operand, but not in "[sp, 8]". */
		for (bool inside = false; operands[length] && (inside || operands[length] != ' ');
		     length++)
			inside = strchr("[(", operands[length]) ||
				 (inside && !strchr("])", operands[length]));
		if (!length)
			return;
		text_copy(operand, length < sizeof(operand) ? length + 1 : 1, operands);
		operands += length;
		translate(binary, operand, number, fetch, sizeof(fetch));
		text_format(out + used, size - used, "%s%s", used ? " " : "", fetch);
		used += strlen(out + used);
	}
}

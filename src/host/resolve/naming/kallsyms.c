#include "host/resolve/naming/kallsyms.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/radix_sort.h"
#include "base/sort.h"
#include "base/text.h"

/* The list gives no sizes. Nothing is this long, so a greater distance means a gap. */
#define LONGEST_SYMBOL MIB
#define MOST_MODULES 0xffffff

static uint64_t read_hex(const char **text)
{
	uint64_t value = 0;

	for (;; ++*text) {
		unsigned digit = (unsigned)**text - '0', letter = (unsigned)**text - 'a';

		if (digit > 9 && letter > 5)
			return value;
		value = value << 4 | (digit > 9 ? letter + 10 : digit);
	}
}

static uint32_t add_text(struct kallsyms *list, const char *text, size_t length)
{
	size_t at = list->text.count;

	VECTOR_RESERVE(&list->text, at + length + 1);
	memcpy(list->text.items + at, text, length);
	list->text.items[at + length] = '\0';
	list->text.count += length + 1;
	return (uint32_t)at;
}

/* The symbols of one module follow each other. */
static void add_to_module(struct kallsyms *list, struct kernel_symbol *symbol, const char *tag)
{
	size_t count = list->modules.count;

	if (!count || !text_equal(list->text.items + list->modules.items[count - 1].tag, tag)) {
		const struct kallsyms_module fresh = { UINT64_MAX,
						       add_text(list, tag, strlen(tag)) };

		*VECTOR_ADD(&list->modules) = fresh;
		count++;
	}

	struct kallsyms_module *module = &list->modules.items[count - 1];

	symbol->module = count & MOST_MODULES;
	if (kernel_symbol_is_code(symbol))
		module->start = min_u64(module->start, symbol->address);
}

/* "ADDRESS TYPE NAME", and for a module's symbol "\t[MODULE]". */
static void add_line(struct kallsyms *list, const char *line)
{
	uint64_t address = read_hex(&line);

	if (!address || line[0] != ' ' || !line[1] || line[2] != ' ' || line[3] == '$' ||
	    (line[1] | 0x20) == 'a' || list->text.count > INT32_MAX ||
	    list->modules.count == MOST_MODULES)
		return;

	const char *name = line + 3, *end = strchrnul(name, '\t');
	struct kernel_symbol symbol = { address, add_text(list, name, (size_t)(end - name)), 0,
					(uint8_t)line[1] };

	if (*end)
		add_to_module(list, &symbol, end + 1);
	*VECTOR_ADD(&list->symbols) = symbol;
}

void kallsyms_read(struct kallsyms *list, const char *path)
{
	struct line_reader reader;

	if (!line_reader_open(&reader, AT_FDCWD, path))
		return;
	for (const char *line; (line = line_reader_next(&reader));)
		add_line(list, line);
	line_reader_close(&reader);
	radix_sort(list->symbols.items, list->symbols.count, sizeof(struct kernel_symbol));
}

void kallsyms_free(struct kallsyms *list)
{
	free(list->symbols.items);
	free(list->text.items);
	free(list->modules.items);
	*list = (struct kallsyms){ 0 };
}

uint64_t kallsyms_address_of(const struct kallsyms *list, const char *name)
{
	for (size_t i = 0; i < list->symbols.count; i++) {
		if (text_equal(list->text.items + list->symbols.items[i].name, name))
			return list->symbols.items[i].address;
	}
	return 0;
}

/* Of several names for one address this takes the last, as perf does. */
const struct kernel_symbol *kallsyms_find(const struct kallsyms *list, uint64_t address)
{
	const struct kernel_symbol *items = list->symbols.items;
	size_t count = count_up_to(items, list->symbols.count, sizeof(*items), address);

	if (!count || address - items[count - 1].address >= LONGEST_SYMBOL)
		return NULL;
	return &items[count - 1];
}

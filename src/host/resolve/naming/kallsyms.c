#include "host/resolve/naming/kallsyms.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/radix_sort.h"
#include "base/sort.h"
#include "base/text.h"

/* The list gives no sizes. Nothing is this long, so a greater distance means a gap. */
#define LONGEST_SYMBOL MIB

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

/* "ADDRESS TYPE NAME", and for a module's symbol "\t[MODULE]". */
static void add_line(struct kallsyms *list, const char *line)
{
	uint64_t address = read_hex(&line);

	if (!address || line[0] != ' ' || !line[1] || line[2] != ' ' || line[3] == '$' ||
	    (line[1] | 0x20) == 'a' || list->text.count > INT32_MAX)
		return;

	const char *name = line + 3, *end = strchrnul(name, '\t');
	size_t length = (size_t)(end - name);

	*VECTOR_ADD(&list->symbols) =
		(struct kernel_symbol){ address, (uint32_t)list->text.count, line[1], *end };
	VECTOR_RESERVE(&list->text, list->text.count + length + 1);
	memcpy(list->text.items + list->text.count, name, length);
	list->text.count += length;
	list->text.items[list->text.count++] = '\0';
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

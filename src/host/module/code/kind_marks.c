#include "host/module/code/kind_marks.h"

#include <elf.h>

#include "base/radix_sort.h"

/* "$x" may go on with the name of a RISC-V extension, and the others with a dot and a number. */
static bool kind_said_by(const struct elf_symbol *symbol, enum code_kind *kind)
{
	const char *name = symbol->name;

	if (symbol->type != STT_NOTYPE || !name || name[0] != '$' || !name[1] ||
	    !strchr("adtx", name[1]))
		return false;
	*kind = name[1] == 'd' ? KIND_DATA : name[1] == 't' ? KIND_COMPACT_SET : KIND_MAIN_SET;
	return name[1] == 'x' || !name[2] || name[2] == '.';
}

void kind_marks_read(struct kind_marks *marks, const struct elf_symbols *symbols)
{
	for (size_t i = 0; i < symbols->count; i++) {
		struct elf_symbol symbol = elf_symbols_at(symbols, i);
		const struct elf_section *section =
			elf_image_section_at(symbols->image, symbol.section);
		struct kind_mark mark = { .address = symbol.value };

		if (section && (section->flags & SHF_EXECINSTR) &&
		    kind_said_by(&symbol, &mark.kind))
			*VECTOR_ADD(&marks->list) = mark;
	}
	radix_sort(marks->list.items, marks->list.count, sizeof(*marks->list.items));
}

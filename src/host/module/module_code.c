#include "host/module/module_code.h"

#include "host/module/module_files.h"

/* A symbol's size is untrusted, and a listing takes some 100 bytes for each instruction. */
#define LONGEST_LISTED (16 * MIB)

static struct kind_marks marks_of(struct module *module)
{
	struct module_files *files = module->files;

	if (files->kind_marks_sought)
		return files->kind_marks;

	struct elf_symbols symbols = elf_symbols_static(module_image(module));

	/* A debug file from before prelinking has other addresses. */
	if (!symbols.count && !module_debug_shift(module))
		symbols = elf_symbols_static(module_debug_image(module));
	kind_marks_read(&files->kind_marks, &symbols);
	files->kind_marks_sought = true;
	return files->kind_marks;
}

bool module_disassemble(struct module *module, uint64_t start, uint64_t last,
			disassembly_taker *take, void *context)
{
	struct elf_image *image = module_image(module);

	if (!image || !elf_image_has_code(image))
		return false;

	const struct symbol *symbol = module_symbol_at(module, start);
	uint64_t size = module_function_size(module, start);
	struct function_code code = function_code_from(image, start);

	if (symbol && symbol->address == start)
		code.symbol = CONTAINER_OF(symbol, struct table_symbol, symbol);
	code.marks = marks_of(module);
	if (size <= last - start)
		size = last - start + LONGEST_INSTRUCTION;
	code.span.bytes.size = (size_t)min_u64(code.span.bytes.size, min_u64(size, LONGEST_LISTED));
	if (code.span.bytes.size <= last - start)
		return false;
	disassembly_run(&code, take, context);
	return true;
}

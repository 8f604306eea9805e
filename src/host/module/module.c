/* A module's files and symbols, each loaded when it is first asked for. */
#include <elf.h>

#include "elf/embedded.h"
#include "host/module/dwarf/debug_info.h"
#include "host/module/find/finder.h"
#include "host/module/image/inflate.h"
#include "host/module/module_files.h"
#include "host/module/names/go_symbols.h"
#include "host/module/names/plt.h"

static bool first_time(bool *sought)
{
	bool first = !*sought;

	*sought = true;
	return first;
}

struct elf_image *module_image(struct module *module)
{
	struct module_files *files = module->files;
	bool identified = module->build_id.size || files->identity.fingerprint;
	bool has_own = files->carried && (module->kind == MODULE_VDSO || !identified);

	if (first_time(&files->image_sought) && module->kind != MODULE_ANONYMOUS && !has_own)
		files->image =
			finder_find_code(files->set->finder, &files->identity, files->carried);
	return files->image ? files->image : files->carried;
}

static bool has_dwarf(const struct elf_image *image)
{
	return image && elf_image_has_section(image, ".debug_info");
}

static bool has_frames(const struct elf_image *image)
{
	return image && elf_image_has_section(image, ".debug_frame");
}

/* A file other than the image, with DWARF or at least a symbol table. */
static struct elf_image *separate_debug_image(struct module *module)
{
	struct module_files *files = module->files;
	struct elf_image *image = module_image(module);

	if (first_time(&files->debug_sought) && module->kind != MODULE_ANONYMOUS &&
	    !(has_dwarf(image) && elf_image_has_section(image, ".symtab")))
		files->debug = finder_find_debug(files->set->finder, &files->identity, image);
	return files->debug ? files->debug : files->carried_debug;
}

struct elf_image *module_debug_image(struct module *module)
{
	struct elf_image *image = module_image(module);

	if (has_dwarf(image))
		return image;

	struct elf_image *separate = separate_debug_image(module);

	if (has_dwarf(separate))
		return separate;
	if (has_frames(image))
		return image;
	return has_frames(module->files->carried) ? module->files->carried : separate;
}

struct elf_image *module_layout_image(struct module *module)
{
	struct elf_image *image = module_image(module);

	return image ? image : separate_debug_image(module);
}

static uint64_t first_code_address(const struct elf_image *image)
{
	const struct elf_section *text = elf_image_find_section(image, ".text");

	return text ? text->address : 0;
}

/* Prelinking moves a library after its debug file was made. */
static uint64_t shift_of(struct module *module, const struct elf_image *other)
{
	struct elf_image *image = module_image(module);

	if (!image || !other || !first_code_address(image) || !first_code_address(other))
		return 0;
	return first_code_address(other) - first_code_address(image);
}

uint64_t module_debug_shift(struct module *module)
{
	return shift_of(module, module_debug_image(module));
}

/* MiniDebugInfo: a compressed ELF file with the symbols that .dynsym lacks. */
static struct elf_image *mini_debug_image(struct module *module)
{
	struct module_files *files = module->files;
	struct elf_image *image = module_image(module);

	if (!first_time(&files->mini_sought) || !image)
		return files->mini;

	struct bytes packed = elf_image_section(image, ".gnu_debugdata").bytes;
	struct inflated file = packed.size ? inflate_xz(packed) : (struct inflated){ 0 };

	if (file.data)
		files->mini =
			elf_image_from_bytes((struct bytes){ file.data, file.size }, module->path);
	free(file.data);
	return files->mini;
}

static void load_symbols(struct module *module, struct symbol_table *table, enum symbol_kind kind)
{
	struct elf_image *image = module_image(module);
	struct elf_symbols full = elf_symbols_static(separate_debug_image(module));
	struct elf_symbols dynamic = elf_symbols_dynamic(image);

	if (!full.count)
		full = elf_symbols_static(image);
	if (!full.count)
		full = elf_symbols_static(module->files->carried);
	if (!full.count)
		full = elf_symbols_static(mini_debug_image(module));
	symbol_table_add(table, &full, kind, shift_of(module, full.image));
	symbol_table_add(table, &dynamic, kind, 0);
	if (image && kind == SYMBOLS_CODE)
		go_symbols_add(table, image);
	symbol_table_finish(table);
}

const struct symbol_table *module_functions(struct module *module)
{
	struct module_files *files = module->files;

	if (first_time(&files->functions_sought))
		load_symbols(module, &files->functions, SYMBOLS_CODE);
	return &files->functions;
}

/* NULL without an image. The kernel has names for all of its code. */
static struct function_bounds *bounds_of(struct module *module)
{
	struct module_files *files = module->files;
	struct elf_image *image = module_image(module);

	if (!files->bounds && image && module->kind != MODULE_KERNEL) {
		/* A debug file from before prelinking has other addresses. */
		struct elf_image *debug =
			module_debug_shift(module) ? NULL : module_debug_image(module);

		files->bounds = function_bounds_open(image, debug, module_functions(module));
	}
	return files->bounds;
}

/* A symbol without a size ends where the next function starts, whether or not that has a name. */
static const struct symbol *function_at(struct module *module, uint64_t address)
{
	const struct symbol_table *functions = module_functions(module);
	const struct symbol *symbol = symbol_table_find(functions, address);

	if (!symbol || symbol->address == address ||
	    CONTAINER_OF(symbol, struct table_symbol, symbol)->sized || !bounds_of(module) ||
	    function_bounds_reaches(bounds_of(module), symbol->address, address,
				    functions->has_locals))
		return symbol;
	return NULL;
}

const struct symbol *module_symbol_at(struct module *module, uint64_t address)
{
	struct module_files *files = module->files;
	const struct symbol *symbol = function_at(module, address);

	if (!module_image(module) || !plt_may_name(module_image(module), symbol, address))
		return symbol;
	if (first_time(&files->stubs_sought))
		plt_read(&files->stubs, module_image(module), &files->functions,
			 &files->set->strings);

	const struct symbol *stub = symbol_table_find(&files->stubs, address);

	return stub ? stub : symbol;
}

bool module_function_start(struct module *module, uint64_t address, uint64_t *start)
{
	struct function_bounds *bounds = bounds_of(module);

	return bounds && function_bounds_start(bounds, address, start);
}

static bool is_in_function(struct module *module, uint64_t start, uint64_t address)
{
	const struct symbol *symbol = module_symbol_at(module, address);
	uint64_t found;

	if (symbol)
		return symbol->address == start;
	return module_function_start(module, address, &found) && found == start;
}

uint64_t module_function_size(struct module *module, uint64_t start)
{
	const struct symbol *symbol = module_symbol_at(module, start);
	uint64_t size = 0;

	if (symbol && symbol->address == start &&
	    CONTAINER_OF(symbol, struct table_symbol, symbol)->sized)
		return symbol->size;
	while (size < LONGEST_FUNCTION && is_in_function(module, start, start + size))
		size++;
	return size;
}

static struct function_shapes *shapes_of(struct module *module)
{
	struct module_files *files = module->files;

	if (!files->shapes)
		files->shapes = function_shapes_open(module_image(module), bounds_of(module));
	return files->shapes;
}

bool module_same_function(struct module *module, uint64_t start, struct module *other,
			  uint64_t *other_start)
{
	return bounds_of(module) && bounds_of(other) &&
	       function_shapes_match(shapes_of(module), start, shapes_of(other), other_start);
}

enum module_detail module_detail(struct module *module)
{
	if (has_dwarf(module_debug_image(module)) || module->files->carried_places.bytes.count)
		return DETAIL_SOURCES;
	return module_functions(module)->has_locals ? DETAIL_SYMBOLS : DETAIL_STRIPPED;
}

uint64_t module_build_key(struct module *module)
{
	struct module_files *files = module->files;
	const struct elf_image *image = module_image(module);

	if (!files->build_key)
		files->build_key =
			embedded_key(elf_image_build_id(image), files->identity.fingerprint);
	if (!files->build_key)
		files->build_key = elf_file_fingerprint(elf_image_file(image)) | 1;
	return files->build_key;
}

const struct symbol *module_data_symbol_at(struct module *module, uint64_t address)
{
	struct module_files *files = module->files;

	if (first_time(&files->variables_sought))
		load_symbols(module, &files->variables, SYMBOLS_DATA);
	return symbol_table_find(&files->variables, address);
}

bool module_kernel_reference(struct module *module, uint64_t *address)
{
	struct module_files *files = module->files;

	if (first_time(&files->reference_sought) && files->identity.reference) {
		struct elf_symbols symbols = elf_symbols_static(module_layout_image(module));
		struct elf_symbol symbol;

		if (elf_symbols_find(&symbols, files->identity.reference, &symbol))
			files->reference_address = symbol.value;
	}
	*address = files->reference_address;
	return *address;
}

bool module_is_missing(const struct module *module)
{
	const struct module_files *files = module->files;

	return module->kind != MODULE_ANONYMOUS && files->image_sought && !files->image &&
	       !files->carried && !files->debug && !files->carried_debug;
}

bool module_lacks_code(const struct module *module)
{
	const struct module_files *files = module->files;

	return (files->debug || files->carried_debug) && !files->image && !files->carried;
}

void module_destroy(struct module *module)
{
	struct module_files *files = module->files;

	map_free(&files->twin_names);
	free(files->kind_marks.list.items);
	function_shapes_close(files->shapes);
	function_bounds_close(files->bounds);
	debug_info_destroy(files->debug_info);
	symbol_table_free(&files->functions);
	symbol_table_free(&files->stubs);
	symbol_table_free(&files->variables);
	elf_image_close(files->image);
	elf_image_close(files->carried);
	elf_image_close(files->carried_debug);
	place_table_free(&files->carried_places);
	free(files->source_addresses.items);
	elf_image_close(files->debug);
	elf_image_close(files->mini);
	free(files);
	free(module);
}

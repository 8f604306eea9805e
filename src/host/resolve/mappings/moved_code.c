#include "host/resolve/mappings/moved_code.h"

#include <elf.h>

#include "base/text.h"
#include "host/module/module_set.h"

#define PAGE (4 * KIB) /* the smallest */

/* Between moved code and its module's data there may be padding, and code that stayed. */
#define WIDEST_GAP (4 * MIB)
#define MOST_PARTS 8

/* A quick test, which opens no file. */
static bool may_be_copy(const struct mapping *mapping)
{
	const struct module *module = mapping->module;

	return module->kind == MODULE_ANONYMOUS || text_ends_with(module->path, " (deleted)") ||
	       !((mapping->start | mapping->end) % LEAST_HUGE_PAGE);
}

/* A copy that starts with the ELF header has its module's identity, and any other has none. */
static bool is_copy(const struct mapping *mapping, const struct module *original)
{
	struct module *module = mapping->module;

	if (module == original || !may_be_copy(mapping))
		return false;
	return module_is_identified(module) ? module_blob_key(module) == module_blob_key(original)
					    : !module_layout_image(module);
}

/* Puts `owner` in place of the copies of its code in [start, end). */
static void give_back(struct address_space *space, struct mapping *owner, uint64_t start,
		      uint64_t end)
{
	while (start < end) {
		struct tree_range range = address_space_at_or_below(space, end - 1);

		if (!range.value || range.last < start)
			return;
		end = min_u64(end - 1, range.last) + 1;
		range.first = max_u64(range.first, start);
		if (is_copy(range.value, owner->module))
			address_space_replace(space, range.first, end - range.first, owner);
		end = range.first;
	}
}

/* The pages that the module's next code segment, from index `*next` on, has with this bias. */
static bool next_code(const struct elf_image *image, size_t *next, uint64_t bias,
		      struct mmap_record *code)
{
	const struct elf_segment *segment;

	while ((segment = elf_image_segment_at(image, (*next)++))) {
		if (segment->type != PT_LOAD || !(segment->flags & PF_X))
			continue;

		uint64_t skip = segment->address % PAGE;

		code->start = bias + segment->address - skip;
		code->size = align_up(skip + segment->memory_size, PAGE);
		code->offset = segment_file_offset(image, segment) - skip;
		return true;
	}
	return false;
}

static void give_back_to_program(struct address_space *space, struct mapping *program,
				 uint64_t start, uint64_t end)
{
	uint64_t linked;
	struct mmap_record pages;

	if (!mapping_link_address(program, start, &linked)) {
		give_back(space, program, start, end);
		return;
	}
	/* A program's first mapping may span its data too, where a JIT can have a buffer. */
	for (size_t next = 0;
	     next_code(module_layout_image(program->module), &next, start - linked, &pages);)
		give_back(space, program, max_u64(start, pages.start),
			  min_u64(end, pages.start + pages.size));
}

/* The kernel maps a program's segments, and then its loader or the vDSO. */
static void follow_loading(struct program_code *program, struct mapping *code)
{
	if (!program->path && code->module->kind == MODULE_FILE)
		program->path = code->module->path;
	if (!program->path)
		return;
	program->is_loading = text_equal(program->path, code->module->path);
	if (program->is_loading)
		range_tree_set(&program->code, code->start, code->end - code->start, code);
}

void moved_code_see_code(struct address_space *space, struct program_code *program,
			 struct mapping *code)
{
	if (program->is_loading)
		follow_loading(program, code);
	if (program->is_loading || !may_be_copy(code))
		return;
	for (uint64_t start = code->start, end; start < code->end; start = end) {
		struct tree_range range = range_tree_find(program->code, start);

		end = min_u64(range.last, code->end - 1) + 1;
		if (range.value)
			give_back_to_program(space, range.value, start, end);
	}
}

static bool follows_possible_copy(const struct address_space *space, uint64_t address)
{
	for (unsigned parts = 0; address && parts < MOST_PARTS; parts++) {
		struct tree_range range = address_space_at_or_below(space, address - 1);

		if (!range.value || range.last + WIDEST_GAP < address)
			return false;
		if (may_be_copy(range.value))
			return true;
		address = range.first;
	}
	return false;
}

/* False unless the mapping starts in the segment that comes next after the module's code. */
static bool find_bias(const struct elf_image *image, const struct mapping *data, uint64_t *bias)
{
	const struct elf_segment *segment;
	bool after_code = false;

	for (size_t i = 0; (segment = elf_image_segment_at(image, i)); i++) {
		if (segment->type != PT_LOAD)
			continue;
		if (after_code && !(segment->flags & PF_X)) {
			uint64_t offset = segment_file_offset(image, segment);

			*bias = data->start - data->offset + offset - segment->address;
			if (offset < data->offset + (data->end - data->start) &&
			    data->offset < offset + segment->memory_size)
				return true;
		}
		after_code = segment->flags & PF_X;
	}
	return false;
}

void moved_code_see_data(struct address_space *space, struct mappings *mappings,
			 const struct mmap_record *data, uint64_t time)
{
	if (!data->offset || data->path[0] != '/' || data->path[1] == '/' ||
	    !follows_possible_copy(space, data->start))
		return;

	struct mapping *beside = mappings_get(mappings, data, time);
	struct elf_image *image = module_layout_image(beside->module);
	struct mmap_record pages;
	uint64_t bias;

	if (!image || !find_bias(image, beside, &bias))
		return;
	for (size_t next = 0; next_code(image, &next, bias, &pages);)
		give_back(space, mappings_get_beside(mappings, beside, &pages), pages.start,
			  min_u64(pages.start + pages.size, data->start));
}

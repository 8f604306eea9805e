/* Works out where a module was loaded, from one mapping and the module's program headers. */
#include <elf.h>

#include "host/module/module_files.h"

#define LEAST_PAGE_SIZE (4 * KIB)
#define GREATEST_PAGE_SIZE (64 * KIB)

/* Linkers put a segment at the first offset past the last one that agrees with its address. */
static uint64_t likely_offset(const struct elf_segment *segment, uint64_t previous_end)
{
	uint64_t alignment = max_u64(floor_power_of_two(segment->alignment), 1);

	return previous_end + ((segment->address - previous_end) & (alignment - 1));
}

uint64_t segment_file_offset(const struct elf_image *image, const struct elf_segment *wanted)
{
	const struct elf_segment *segment;
	uint64_t end = 0;

	if (elf_image_offsets_hold(image))
		return wanted->offset;
	for (size_t i = 0; (segment = elf_image_segment_at(image, i)) != wanted; i++) {
		if (segment->type == PT_LOAD)
			end = likely_offset(segment, end) + segment->memory_size;
	}
	return likely_offset(wanted, end);
}

/* The first address of the mapping, as linked, if it is just this segment in whole pages. */
static bool covers_exactly(const struct mapping *mapping, const struct elf_segment *segment,
			   uint64_t *first)
{
	for (uint64_t page = LEAST_PAGE_SIZE; page <= GREATEST_PAGE_SIZE; page *= 2) {
		uint64_t end = align_up(segment->address + segment->memory_size, page);

		*first = segment->address & ~(page - 1);
		if (end - *first == mapping->end - mapping->start &&
		    !((mapping->start | mapping->offset) & (page - 1)))
			return true;
	}
	return false;
}

/*
 * Segments may share a page of the file, so the offset alone does not tell which one is mapped.
 * Code wins over data, then a segment that fills the mapping, then the one with most bytes in it.
 */
static bool first_linked_address(const struct mapping *mapping, const struct elf_image *image,
				 uint64_t *first)
{
	uint64_t mapped_end = mapping->offset + (mapping->end - mapping->start);
	bool offsets_hold = elf_image_offsets_hold(image);
	uint64_t previous_end = 0, best = 0;
	const struct elf_segment *segment;

	for (size_t i = 0; (segment = elf_image_segment_at(image, i)); i++) {
		if (segment->type != PT_LOAD)
			continue;

		uint64_t offset =
			offsets_hold ? segment->offset : likely_offset(segment, previous_end);
		uint64_t low = max_u64(offset, mapping->offset);
		uint64_t high = min_u64(offset + segment->memory_size, mapped_end);
		uint64_t score = high > low ? min_u64(high - low, bit(60)) : 0;
		uint64_t candidate = segment->address - offset + mapping->offset;
		bool code = segment->flags & PF_X;
		uint64_t exact;

		previous_end = offset + segment->memory_size;
		if (code && covers_exactly(mapping, segment, &exact) &&
		    (!offsets_hold || exact == candidate)) {
			score |= bit(61);
			candidate = exact;
		}
		if (score && code)
			score |= bit(62);
		if (score > best) {
			best = score;
			*first = candidate;
		}
	}
	return best;
}

/*
 * Whether a program with fixed addresses has code where the mapping is. That settles the bias even
 * with a debug file alone. Such a program may also map its own file a second time, anywhere.
 */
static bool is_where_it_was_linked(const struct mapping *mapping, const struct elf_image *image)
{
	const struct elf_segment *segment;

	if (mapping->module->kind != MODULE_FILE || elf_image_file(image)->type != ET_EXEC)
		return false;
	for (size_t i = 0; (segment = elf_image_segment_at(image, i)); i++) {
		if (segment->type == PT_LOAD && (segment->flags & PF_X) &&
		    segment->address < mapping->end &&
		    mapping->start < segment->address + segment->memory_size)
			return true;
	}
	return false;
}

static bool find_bias(struct mapping *mapping)
{
	struct module *module = mapping->module;
	struct elf_image *image = module_layout_image(module);
	uint64_t first = 0;

	if (!image)
		return false;
	if (module->kind == MODULE_KERNEL) {
		/* The kernel's offset is where its reference symbol was at run time. */
		if (!module_kernel_reference(module, &first))
			return false;
		mapping->bias = mapping->offset ? mapping->offset - first : 0;
		return true;
	}
	if (is_where_it_was_linked(mapping, image)) {
		mapping->bias = 0;
		return true;
	}
	if (!first_linked_address(mapping, image, &first))
		return false;
	mapping->bias = mapping->start - first;
	return true;
}

bool mapping_link_address(struct mapping *mapping, uint64_t address, uint64_t *link_address)
{
	if (!mapping->bias_known && !(mapping->bias_known = find_bias(mapping)))
		return false;
	*link_address = address - mapping->bias;
	return true;
}

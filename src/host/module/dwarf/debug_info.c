#include "host/module/dwarf/debug_info.h"

#include <dwarf.h>
#include <elf.h>

#include "base/map.h"
#include "host/module/dwarf/entry_names.h"

#define MAX_NESTING 256

struct debug_info {
	struct dwarf_file file;
	struct elf_image *image;
	const struct symbol_table *symbols;
	uint64_t shift;
	uint64_t isa_bit; /* 1 on MIPS, and else 0 */
	uint64_t lowest_code;
	VECTOR(struct debug_unit) units;
	struct range_index by_address;
	struct range_index discarded; /* a unit's code, with its size as the start; 0 if unknown */
};

static uint64_t lowest_code_address(const struct elf_image *image)
{
	const struct elf_section *section;
	uint64_t lowest = UINT64_MAX;

	for (size_t i = 0; (section = elf_image_section_at(image, i)); i++) {
		if (section->flags & SHF_EXECINSTR)
			lowest = min_u64(lowest, section->address);
	}
	return lowest == UINT64_MAX ? 1 : lowest;
}

/* Some compilers give a unit no ranges of its own. Those of its functions then stand in. */
static void index_by_functions(struct debug_info *info, Dwarf_Die *unit, uint64_t number)
{
	Dwarf_Die child;

	if (!dwarf_hasattr(unit, DW_AT_low_pc) || dwarf_hasattr(unit, DW_AT_high_pc) ||
	    dwarf_hasattr(unit, DW_AT_ranges) || dwarf_child(unit, &child) != 0)
		return;
	do {
		if (dwarf_tag(&child) == DW_TAG_subprogram)
			range_index_add(&info->by_address, &child, number, info->lowest_code);
	} while (dwarf_siblingof(&child, &child) == 0);
}

/* A linker gives code that it has discarded an address near 0, or one that wraps. */
static bool index_range(struct debug_info *info, uint64_t start, uint64_t end, uint64_t unit)
{
	if (start < info->lowest_code || end < start)
		*VECTOR_ADD(&info->discarded.ranges) =
			(struct indexed_range){ end - start, 0, unit };
	if (start < info->lowest_code || end <= start)
		return false;
	*VECTOR_ADD(&info->by_address.ranges) = (struct indexed_range){ start, end, unit };
	return true;
}

static bool index_by_own_ranges(struct debug_info *info, Dwarf_Die *unit, uint64_t number)
{
	Dwarf_Addr base, start, end;
	bool has_any = false;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(unit, at, &base, &start, &end)) > 0;)
		has_any |= index_range(info, start, end, number);
	return has_any;
}

static void index_by_table(struct debug_info *info, const struct map *numbers)
{
	Dwarf_Aranges *table;
	size_t count;

	if (dwarf_getaranges(info->file.dwarf, &table, &count) != 0)
		return;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Addr start;
		Dwarf_Word size;
		Dwarf_Off offset;

		if (dwarf_getarangeinfo(dwarf_onearange(table, i), &start, &size, &offset) != 0)
			return;

		uint64_t number = map_get(numbers, offset, 0).number;

		if (number-- && index_range(info, start, start + size, number))
			info->units.items[number].in_table = true;
	}
}

/* .debug_aranges spares reading each unit's first entry, but often leaves units out. */
static void index_units(struct debug_info *info)
{
	struct map numbers = { 0 }; /* by offset, counted from 1 */
	Dwarf_CU *cu = NULL;
	Dwarf_Die die;
	uint8_t type;

	while (dwarf_get_units(info->file.dwarf, cu, &cu, NULL, &type, &die, NULL) == 0) {
		if (type != DW_UT_compile && type != DW_UT_skeleton)
			continue;
		*VECTOR_ADD(&info->units) = (struct debug_unit){ .die = die };
		map_slot(&numbers, dwarf_dieoffset(&die), 0)->number = info->units.count;
	}
	index_by_table(info, &numbers);
	map_free(&numbers);
	for (size_t i = 0; i < info->units.count; i++) {
		struct debug_unit *unit = &info->units.items[i];

		if (!unit->in_table && !index_by_own_ranges(info, &unit->die, i))
			index_by_functions(info, &unit->die, i);
	}
	range_index_sort(&info->by_address);
	range_index_sort(&info->discarded);
}

struct debug_info *debug_info_open(struct elf_image *image, struct elf_image *code,
				   const struct symbol_table *symbols, struct finder *finder,
				   uint64_t shift, enum dwarf_use use)
{
	struct debug_info *info = HEAP_NEW(struct debug_info);

	if (!dwarf_file_open(&info->file, image, code, finder)) {
		free(info);
		return NULL;
	}
	info->image = image;
	info->symbols = symbols;
	info->shift = shift;
	info->isa_bit = elf_image_file(image)->machine == EM_MIPS;
	info->lowest_code = lowest_code_address(image);
	dwarf_file_prepare(&info->file, use);
	index_units(info);
	return info;
}

void debug_info_prepare(struct debug_info *info, enum dwarf_use use)
{
	dwarf_file_prepare(&info->file, use);
}

static void forget_functions(struct debug_unit *unit)
{
	for (size_t i = 0; i < unit->functions.count; i++) {
		free(unit->functions.items[i].scopes.items);
		free(unit->functions.items[i].inlined.ranges.items);
	}
	unit->functions.count = unit->by_address.ranges.count = 0;
}

void debug_info_destroy(struct debug_info *info)
{
	if (!info)
		return;
	for (size_t i = 0; i < info->units.count; i++) {
		struct debug_unit *unit = &info->units.items[i];

		forget_functions(unit);
		free(unit->functions.items);
		free(unit->by_address.ranges.items);
		line_sequences_free(&unit->sequences);
	}
	free(info->units.items);
	free(info->by_address.ranges.items);
	free(info->discarded.ranges.items);
	dwarf_file_close(&info->file);
	free(info);
}

Dwarf *debug_info_dwarf(const struct debug_info *info)
{
	return info->file.dwarf;
}

uint64_t debug_info_shift(const struct debug_info *info)
{
	return info->shift;
}

uint64_t debug_info_address(const struct debug_info *info, uint64_t linked)
{
	return (linked + info->shift) | info->isa_bit;
}

uint64_t debug_info_linked(const struct debug_info *info, uint64_t address)
{
	return (address & ~info->isa_bit) - info->shift;
}

struct debug_unit *debug_info_unit_at(struct debug_info *info, uint64_t address)
{
	const struct indexed_range *range = range_index_find(&info->by_address, address);

	return range ? &info->units.items[range->item] : NULL;
}

/* Nearly all functions stand in the unit or a namespace, and looking only there is much faster. */
static bool may_hold_functions(int tag, enum unit_depth depth)
{
	if (tag == DW_TAG_namespace || tag == DW_TAG_module)
		return true;
	return depth == UNIT_READ_ALL &&
	       (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
		tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
		tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type);
}

static void collect_functions(const struct debug_info *info, struct debug_unit *unit,
			      Dwarf_Die *parent, unsigned nesting)
{
	Dwarf_Die die;

	if (nesting == MAX_NESTING || dwarf_child(parent, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram &&
		    (dwarf_hasattr(&die, DW_AT_low_pc) || dwarf_hasattr(&die, DW_AT_ranges)) &&
		    range_index_add(&unit->by_address, &die, unit->functions.count,
				    info->lowest_code))
			*VECTOR_ADD(&unit->functions) = (struct debug_function){ .die = die };
		if (may_hold_functions(tag, unit->depth))
			collect_functions(info, unit, &die, nesting + 1);
	} while (dwarf_siblingof(&die, &die) == 0);
}

static void read_deeper(struct debug_info *info, struct debug_unit *unit)
{
	if (unit->depth == UNIT_UNREAD)
		unit->root = dwarf_file_unit_root(&info->file, &unit->die);
	unit->depth++;
	forget_functions(unit);
	collect_functions(info, unit, &unit->root, 0);
	range_index_sort(&unit->by_address);
}

static void collect_scopes(const struct debug_info *info, struct debug_function *function,
			   Dwarf_Die *parent, uint32_t scope, unsigned nesting)
{
	Dwarf_Die die;

	if (nesting == MAX_NESTING || dwarf_child(parent, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);
		uint32_t next = (uint32_t)function->scopes.count;

		if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
		    tag == DW_TAG_catch_block) {
			collect_scopes(info, function, &die, scope, nesting + 1);
		} else if (tag == DW_TAG_inlined_subroutine) {
			range_index_add(&function->inlined, &die, next, info->lowest_code);
			*VECTOR_ADD(&function->scopes) = (struct scope){ die, scope };
			collect_scopes(info, function, &die, next, nesting + 1);
		}
	} while (dwarf_siblingof(&die, &die) == 0);
}

/* gold leaves the entries of all the functions that it folds, and the local symbol of only one. */
static struct debug_function *choose_twin(const struct debug_info *info, struct debug_unit *unit,
					  const struct indexed_range *range, uint64_t address)
{
	struct debug_function *best = &unit->functions.items[range->item];
	enum name_match best_match = MATCH_NONE;
	size_t count, ties = 0;
	const struct indexed_range *twins =
		range_index_starting(&unit->by_address, range->start, &count);
	const struct symbol *symbol =
		count > 1 ? symbol_table_find(info->symbols, debug_info_linked(info, address))
			  : NULL;

	for (size_t i = 0; symbol && i < count && best_match != MATCH_WHOLE; i++) {
		struct debug_function *twin = &unit->functions.items[twins[i].item];
		enum name_match match = entry_match(&twin->die, symbol->name);

		if (address >= twins[i].end || match < best_match)
			continue;
		ties = match == best_match ? ties + 1 : 1;
		if (match > best_match)
			best = twin;
		best_match = match;
	}
	best->has_twin = count > 1;
	best->is_in_doubt = ties > 1;
	return best;
}

struct debug_function *debug_info_function_at(struct debug_info *info, struct debug_unit *unit,
					      uint64_t address)
{
	const struct indexed_range *range;

	while (!(range = range_index_find(&unit->by_address, address))) {
		if (unit->depth == UNIT_READ_ALL)
			return NULL;
		read_deeper(info, unit);
	}

	struct debug_function *function = choose_twin(info, unit, range, address);

	if (!function->scopes.count) {
		*VECTOR_ADD(&function->scopes) = (struct scope){ function->die, 0 };
		collect_scopes(info, function, &function->die, 0, 0);
	}
	return function;
}

static bool unit_defines(struct debug_info *info, struct debug_unit *unit, const char *symbol)
{
	Dwarf_Die die;

	if (unit->depth == UNIT_UNREAD)
		read_deeper(info, unit);
	if (dwarf_child(&unit->root, &die) != 0)
		return false;
	do {
		if (dwarf_tag(&die) == DW_TAG_subprogram &&
		    !dwarf_hasattr(&die, DW_AT_declaration) && entry_match(&die, symbol))
			return true;
	} while (dwarf_siblingof(&die, &die) == 0);
	return false;
}

static bool any_defines(struct debug_info *info, const struct range_index *index, uint64_t start,
			const char *symbol)
{
	size_t count;
	const struct indexed_range *ranges = range_index_starting(index, start, &count);

	for (size_t i = 0; i < count; i++) {
		if ((!i || ranges[i].item != ranges[i - 1].item) &&
		    unit_defines(info, &info->units.items[ranges[i].item], symbol))
			return true;
	}
	return false;
}

/* A twin's unit claims the same addresses, or has had as much code discarded. */
bool debug_info_defines(struct debug_info *info, uint64_t address, const char *symbol)
{
	const struct indexed_range *range = range_index_find(&info->by_address, address);

	return range && (any_defines(info, &info->by_address, range->start, symbol) ||
			 any_defines(info, &info->discarded, range->end - range->start, symbol) ||
			 any_defines(info, &info->discarded, 0, symbol));
}

static void read_sequences(struct debug_info *info, struct debug_unit *unit)
{
	struct cursor in =
		elf_image_cursor(info->image, elf_image_section(info->image, ".debug_line").bytes);
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	if (dwarf_formudata(dwarf_attr(&unit->die, DW_AT_stmt_list, &attribute), &offset) == 0 &&
	    dwarf_getsrcfiles(&unit->die, &unit->sequences.files, NULL) == 0 &&
	    cursor_take(&in, offset))
		line_sequences_read(&unit->sequences, in);
}

const struct line_sequences *debug_info_overlapping_lines(struct debug_info *info,
							  struct debug_unit *unit)
{
	if (!unit->sequences_sought && line_sequences_overlap(&unit->die, info->lowest_code))
		read_sequences(info, unit);
	unit->sequences_sought = true;
	return unit->sequences.rows.count ? &unit->sequences : NULL;
}

uint32_t debug_function_scope_at(const struct debug_function *function, uint64_t address)
{
	const struct indexed_range *range = range_index_find_last(&function->inlined, address);

	return range ? (uint32_t)range->item : 0;
}

#include "host/resolve/stages/variables/types.h"

#include <dwarf.h>
#include <string.h>

#define MAX_DIMENSIONS 8

static uint64_t number_attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) ? 0 : number;
}

static bool refers_to(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target);
}

static enum type_kind kind_of_encoding(uint64_t encoding)
{
	if (encoding == DW_ATE_float)
		return TYPE_REAL;
	if (encoding == DW_ATE_signed || encoding == DW_ATE_signed_char)
		return TYPE_SIGNED;
	return encoding == DW_ATE_complex_float ? TYPE_UNKNOWN : TYPE_UNSIGNED;
}

/* Gives how many dimensions there are. One whose size is not a constant gets 0. */
static unsigned read_dimensions(Dwarf_Die *array, uint64_t counts[MAX_DIMENSIONS])
{
	unsigned dimensions = 0;
	Dwarf_Die range;

	for (int end = dwarf_child(array, &range); !end && dimensions < MAX_DIMENSIONS;
	     end = dwarf_siblingof(&range, &range)) {
		Dwarf_Attribute attribute;
		Dwarf_Word last;

		counts[dimensions++] =
			dwarf_formudata(dwarf_attr(&range, DW_AT_upper_bound, &attribute), &last)
				? number_attribute(&range, DW_AT_count)
				: last + 1;
	}
	return dimensions;
}

static void measure_array(struct type *type)
{
	uint64_t counts[MAX_DIMENSIONS];
	unsigned dimensions = read_dimensions(&type->die, counts);
	Dwarf_Die element;
	Dwarf_Word size;

	if (!refers_to(&type->die, DW_AT_type, &element) || dwarf_aggregate_size(&element, &size))
		size = 0;
	type->size = size;
	type->count = type->dimension < dimensions ? counts[type->dimension] : 0;
	for (unsigned i = type->dimension; i < dimensions; i++)
		type->size *= counts[i];
}

struct type type_from(Dwarf_Die die)
{
	struct type type = { 0 };
	Dwarf_Die other;
	Dwarf_Word size;

	if (dwarf_peel_type(&die, &type.die))
		return (struct type){ 0 };
	if (refers_to(&type.die, DW_AT_signature, &other))
		type.die = other;
	type.size = dwarf_aggregate_size(&type.die, &size) ? 0 : size;
	switch (dwarf_tag(&type.die)) {
	case DW_TAG_base_type:
		type.kind = kind_of_encoding(number_attribute(&type.die, DW_AT_encoding));
		type.is_char =
			dwarf_diename(&type.die) && !strcmp(dwarf_diename(&type.die), "char");
		break;
	case DW_TAG_enumeration_type:
		type.kind =
			refers_to(&type.die, DW_AT_type, &other) && !dwarf_peel_type(&other, &other)
				? kind_of_encoding(number_attribute(&other, DW_AT_encoding))
				: TYPE_SIGNED;
		break;
	case DW_TAG_pointer_type:
		type.kind = TYPE_POINTER;
		break;
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		type.kind = TYPE_REFERENCE;
		break;
	case DW_TAG_array_type:
		type.kind = TYPE_ARRAY;
		measure_array(&type);
		break;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		type.kind = TYPE_RECORD;
		break;
	default:
		break;
	}
	return type;
}

struct type type_of(Dwarf_Die *die)
{
	Dwarf_Die type;

	return refers_to(die, DW_AT_type, &type) ? type_from(type) : (struct type){ 0 };
}

struct type type_inner(const struct type *type)
{
	uint64_t counts[MAX_DIMENSIONS];
	struct type inner = *type;

	if (type->kind != TYPE_ARRAY || ++inner.dimension >= read_dimensions(&inner.die, counts))
		return type_of(&inner.die);
	measure_array(&inner);
	return inner;
}

static bool is_big_endian(Dwarf_Die *die)
{
	const char *identity = elf_getident(dwarf_getelf(dwarf_cu_getdwarf(die->cu)), NULL);

	return identity && identity[EI_DATA] == ELFDATA2MSB;
}

/* False for a static member and a virtual base, which have no fixed place in the object. */
static bool place_member(struct type_member *member)
{
	Dwarf_Die *die = &member->die;
	Dwarf_Attribute attribute;
	Dwarf_Word offset = 0;
	Dwarf_Op *op;
	size_t count;

	if (dwarf_hasattr(die, DW_AT_declaration))
		return false;
	if (dwarf_attr(die, DW_AT_data_member_location, &attribute)) {
		if (dwarf_getlocation(&attribute, &op, &count) || count != 1)
			return false;
		offset = op->number;
	}

	uint64_t bits = 8 * offset + number_attribute(die, DW_AT_data_bit_offset);

	member->width = (unsigned)min_u64(number_attribute(die, DW_AT_bit_size), 64);
	/* Before DWARF 4, bits count from the most significant one of the field's container. */
	if (dwarf_hasattr(die, DW_AT_bit_offset) && is_big_endian(die))
		bits += number_attribute(die, DW_AT_bit_offset);
	else if (dwarf_hasattr(die, DW_AT_bit_offset))
		bits += 8 * (dwarf_hasattr(die, DW_AT_byte_size)
				     ? number_attribute(die, DW_AT_byte_size)
				     : member->type.size) -
			number_attribute(die, DW_AT_bit_offset) - member->width;
	member->offset = bits / 8;
	member->shift = bits % 8;
	return member->shift + member->width <= 64;
}

bool type_next_member(const struct type *record, struct type_member *member)
{
	Dwarf_Die parent = record->die;
	Dwarf_Die *die = &member->die;

	while (!(die->addr ? dwarf_siblingof(die, die) : dwarf_child(&parent, die))) {
		if (dwarf_tag(die) != DW_TAG_member && dwarf_tag(die) != DW_TAG_inheritance)
			continue;
		member->name = dwarf_diename(die);
		member->type = type_of(die);
		if (place_member(member))
			return true;
	}
	return false;
}

int argument_index(const struct arch *arch, Dwarf_Die *function, Dwarf_Die *parameter)
{
	int index = 0;
	Dwarf_Die die;

	/* A record may be returned through a hidden argument. */
	if (type_of(function).kind == TYPE_RECORD)
		return -1;
	for (int end = dwarf_child(function, &die); !end; end = dwarf_siblingof(&die, &die)) {
		if (dwarf_tag(&die) != DW_TAG_formal_parameter)
			continue;

		struct type type = type_of(&die);

		/*
		 * Every 64-bit convention here passes floating-point arguments in other registers.
		 */
		if (type.kind == TYPE_REAL && type.size <= 8 && arch->word_size == 8 &&
		    die.addr != parameter->addr)
			continue;
		if (type.kind == TYPE_REAL || type.kind == TYPE_RECORD ||
		    type.kind == TYPE_UNKNOWN || type.size > arch->word_size)
			return -1;
		if (die.addr == parameter->addr)
			return index;
		index++;
	}
	return -1;
}

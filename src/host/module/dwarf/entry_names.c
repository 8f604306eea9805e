#include "host/module/dwarf/entry_names.h"

#include <dwarf.h>

#include "base/text.h"

#define MAX_ORIGINS 16

/* Moves on to the entry that this one is an instance or the definition of. */
static bool follow_origin(Dwarf_Die *die)
{
	Dwarf_Attribute origin;

	if (!dwarf_attr(die, DW_AT_abstract_origin, &origin) &&
	    !dwarf_attr(die, DW_AT_specification, &origin))
		return false;
	/* libdw knows only GNU's form to lead into the dwz file. DWARF 5's has the same bytes. */
	if (origin.form == DW_FORM_ref_sup4)
		origin.form = DW_FORM_GNU_ref_alt;
	return dwarf_formref_die(&origin, die);
}

const char *entry_name(const Dwarf_Die *function)
{
	Dwarf_Die die = *function;
	Dwarf_Attribute attribute;
	const char *plain = NULL;
	unsigned origins = 0;

	do {
		if (dwarf_attr(&die, DW_AT_linkage_name, &attribute) ||
		    dwarf_attr(&die, DW_AT_MIPS_linkage_name, &attribute))
			return dwarf_formstring(&attribute);
		if (!plain)
			plain = dwarf_formstring(dwarf_attr(&die, DW_AT_name, &attribute));
	} while (++origins < MAX_ORIGINS && follow_origin(&die));
	return plain;
}

bool symbol_is_mangled(const char *symbol)
{
	return text_after(symbol, "_Z") || text_after(symbol, "_R");
}

static bool is_structor_kind(const char *symbol, size_t at)
{
	return at && (symbol[at - 1] == 'C' || symbol[at - 1] == 'D') && symbol[at] >= '0' &&
	       symbol[at] <= '5' && symbol[at + 1] && strchr("EIB", symbol[at + 1]);
}

/* Rust's older names have dots inside, but only before the hash. */
static size_t stem_length(const char *symbol)
{
	const char *hash = symbol_is_mangled(symbol) ? strstr(symbol, "17h") : NULL;
	size_t skipped = hash ? (size_t)(hash - symbol) : 0;

	return skipped + strcspn(symbol + skipped, ".@");
}

bool symbols_are_variants(const char *a, const char *b)
{
	size_t length = stem_length(a);

	if (length != stem_length(b))
		return false;
	for (size_t i = 0; i < length; i++) {
		if (a[i] != b[i] &&
		    !(symbol_is_mangled(a) && is_structor_kind(a, i) && is_structor_kind(b, i)))
			return false;
	}
	return true;
}

/* GCC gives C++ functions with internal linkage no mangled name. */
enum name_match entry_match(const Dwarf_Die *function, const char *symbol)
{
	Dwarf_Die die = *function;
	const char *name = entry_name(function), *plain = dwarf_diename(&die);
	char part[256];

	if (!name)
		return MATCH_NONE;
	if (symbols_are_variants(name, symbol) || (plain && symbols_are_variants(plain, symbol)))
		return MATCH_WHOLE;
	if (symbol_is_mangled(name) || !symbol_is_mangled(symbol))
		return MATCH_NONE;

	int length = (int)strcspn(name, "<");

	return text_format(part, sizeof(part), "%d%.*s", length, length, name) &&
			       strstr(symbol, part)
		       ? MATCH_PART
		       : MATCH_NONE;
}

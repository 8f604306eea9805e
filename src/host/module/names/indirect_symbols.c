#include "host/module/names/indirect_symbols.h"

#include <elf.h>

#include "base/text.h"

#define LOAD_IP_FROM_PC 0xe59fc000 /* ldr ip, [pc, #N], with N in its lowest bits */
#define ADD_PC_TO_IP 0xe08cc00f
#define BRANCH_TO_IP 0xe12fff1c

/*
 * Unless it links for ARMv6T2 or later, GNU ld exports a Thumb function by a stub of ARM code that
 * jumps to it. The stub's last word is the address, or in a library the distance from that word.
 */
static void follow_stub(struct cursor in, struct elf_symbol *symbol)
{
	uint32_t load = cursor_u32(&in);
	bool is_relative = load == (LOAD_IP_FROM_PC | 4) && cursor_u32(&in) == ADD_PC_TO_IP;

	if (!(is_relative || load == LOAD_IP_FROM_PC) || cursor_u32(&in) != BRANCH_TO_IP)
		return;

	uint32_t target = cursor_u32(&in) + (is_relative ? (uint32_t)symbol->value + 12 : 0);

	if (target & 1)
		symbol->value = target;
}

bool indirect_symbol_follow(struct elf_image *image, const struct elf_section *section,
			    struct elf_symbol *symbol)
{
	bool is_arm = elf_image_file(image)->machine == EM_ARM;

	if (is_arm ? symbol->binding == STB_LOCAL || (symbol->value & 1) || !symbol->size
		   : !section || !text_equal(elf_image_section_name(image, section), ".opd"))
		return true;

	struct cursor in = elf_image_cursor(image, elf_image_bytes_at(image, symbol->value));

	if (is_arm) {
		follow_stub(in, symbol);
		return true;
	}
	/* In ppc64's first ABI a descriptor starts with the address. A debug file lacks it. */
	symbol->value = cursor_u64(&in);
	return symbol->value;
}

/* Reads .note.stapsdt, as <sys/sdt.h> writes it. */
#include <elf.h>

#include "base/cursor.h"
#include "base/text.h"
#include "device/features/probes/sdt_operand.h"
#include "device/features/probes/site.h"

#define NOTE_OWNER "stapsdt"
#define NOTE_TYPE 3
#define LARGEST_NOTE 4096

/* The nop that marks a site tells whether that is Thumb or MIPS16 code. */
static bool is_short_nop(const struct binary *binary, uint64_t address)
{
	struct elf_segment code;
	const uint16_t *nops = binary->arch->short_code.nops;
	uint8_t start[2];

	if (!*nops || !binary_segment(binary, address, PF_X, &code) ||
	    !elf_file_read(&binary->elf, address - code.address + code.offset, start,
			   sizeof(start)))
		return false;

	uint64_t half = number_load(start, sizeof(start), binary->elf.big_endian);

	return half == nops[0] || half == nops[1];
}

/* `base` is where .stapsdt.base is now, or 0. */
static void add_note(struct site_list *list, const struct binary *binary, struct cursor in,
		     uint64_t base)
{
	uint64_t address = cursor_number(&in, binary->elf.word_size);
	uint64_t linked_base = cursor_number(&in, binary->elf.word_size);
	uint64_t semaphore = cursor_number(&in, binary->elf.word_size);
	const char *provider = cursor_string(&in);
	const char *probe = cursor_string(&in);
	const char *operands = cursor_string(&in);
	/* Prelinking moves the sections and leaves the notes as they are. */
	uint64_t moved = base ? base - linked_base : 0;
	char name[256], fetches[SITE_TEXT_SIZE / 2];
	const struct probe_site site = { .is_sdt = true,
					 .name = name,
					 .fetches = fetches,
					 .semaphore = semaphore ? semaphore + moved : 0 };

	/* A site whose code the linker has dropped keeps its note. */
	if (cursor_overran(&in) || !address || strchr(provider, '=') || strchr(probe, '='))
		return;
	address += moved;
	text_format(name, sizeof(name), "%s:%s", provider, probe);
	sdt_translate_operands(binary, operands, fetches, sizeof(fetches));
	site_list_add_at(list, binary, &site, address | is_short_nop(binary, address), false);
}

void site_list_add_notes(struct site_list *list, const struct binary *binary)
{
	struct elf_section notes, base;
	uint8_t buffer[LARGEST_NOTE];

	if (!elf_file_section_by_name(&binary->elf, ".note.stapsdt", &notes))
		return;
	if (!elf_file_section_by_name(&binary->elf, ".stapsdt.base", &base))
		base.address = 0;
	for (uint64_t at = 0; at < notes.size;) {
		struct cursor in = elf_file_cursor(&binary->elf, buffer,
						   min_u64(sizeof(buffer), notes.size - at));

		if (!elf_file_read(&binary->elf, notes.offset + at, buffer, in.left))
			return;

		uint32_t owner_size = cursor_u32(&in);
		uint32_t body_size = cursor_u32(&in);
		uint32_t type = cursor_u32(&in);
		struct bytes owner = cursor_padded(&in, owner_size, 4);
		struct bytes body = cursor_bytes(&in, body_size);

		if (type == NOTE_TYPE && owner.size == sizeof(NOTE_OWNER) &&
		    memcmp(owner.data, NOTE_OWNER, owner.size) == 0)
			add_note(list, binary, elf_file_cursor(&binary->elf, body.data, body.size),
				 base.address);
		at += sizeof(Elf32_Nhdr) + align_up(owner_size, 4) + align_up(body_size, 4);
	}
}

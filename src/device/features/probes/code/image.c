#include "device/features/probes/code/image.h"

#include <elf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"

static struct code_extent section_range(const struct binary *binary, const char *name)
{
	struct elf_section section;

	if (!elf_file_section_by_name(&binary->elf, name, &section))
		return (struct code_extent){ 0 };
	return (struct code_extent){ (unsigned long)section.address, (unsigned long)section.size };
}

/* For a file whose section headers have been stripped too. */
static void use_segments(struct code_image *image)
{
	struct elf_segment segment;

	for (unsigned i = 0; elf_file_segment(&image->binary->elf, i, &segment); i++) {
		unsigned long start = (unsigned long)segment.address;
		struct cursor in = image_at(image, start, 0);

		if (segment.type == PT_LOAD && (segment.flags & PF_X))
			image->text = (struct code_extent){ start, in.left };
		/* Version 1, and a pointer to .eh_frame that is a signed distance of four bytes. */
		if (segment.type == PT_GNU_EH_FRAME && cursor_u8(&in) == 1 &&
		    cursor_u8(&in) == 0x1b && cursor_take(&in, 2))
			image->frames =
				(struct code_extent){ start + 4 + code_signed(cursor_u32(&in), 32),
						      ~0UL };
	}
}

int image_open(struct code_image *image, const struct binary *binary, struct error *err)
{
	size_t size = (size_t)lseek(binary->elf.fd, 0, SEEK_END);
	void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, binary->elf.fd, 0);

	if (data == MAP_FAILED)
		return fail_errno(err, errno, "cannot read %s", binary->path);
	*image = (struct code_image){
		.binary = binary,
		.file = { data, size },
		.unit = binary->arch->instruction_unit,
		.is_go = section_range(binary, ".go.buildinfo").size,
		.text = section_range(binary, ".text"),
		.frames = section_range(binary, ".eh_frame"),
		.go_table = section_range(binary, ".gopclntab"),
	};
	if (!image->go_table.size)
		image->go_table = section_range(binary, ".data.rel.ro.gopclntab");
	if (!image->text.size)
		use_segments(image);
	return 0;
}

void image_close(struct code_image *image)
{
	munmap((void *)image->file.data, image->file.size);
}

static struct cursor file_part(const struct code_image *image, uint64_t offset, uint64_t size)
{
	struct cursor in = elf_file_cursor(&image->binary->elf, image->file.data, image->file.size);

	cursor_take(&in, offset);
	in.left = (size_t)min_u64(in.left, size);
	return in;
}

struct cursor image_at(const struct code_image *image, unsigned long address, uint32_t flags)
{
	struct elf_segment segment;

	if (!binary_segment(image->binary, address, flags, &segment))
		return cursor_over(image->file.data, 0);
	address -= (unsigned long)segment.address;
	return file_part(image, segment.offset + address, segment.file_size - address);
}

/* The contents of the section with this index. */
static struct cursor section_at(const struct code_image *image, unsigned index,
				struct elf_section *section)
{
	if (!elf_file_section(&image->binary->elf, index, section))
		*section = (struct elf_section){ 0 };
	return file_part(image, section->offset, section->size);
}

/* The first section of a type, or nothing. `names` gets its table of strings. */
static struct cursor section_of_type(const struct code_image *image, uint32_t type,
				     struct cursor *names)
{
	struct elf_section section;

	for (unsigned i = 0; i < image->binary->elf.section_count; i++) {
		struct cursor in = section_at(image, i, &section);

		if (section.type == type) {
			*names = section_at(image, section.link, &section);
			return in;
		}
	}
	return *names = cursor_over(image->file.data, 0);
}

const char *image_needed(const struct code_image *image, unsigned index)
{
	unsigned word = image->binary->elf.word_size;
	struct cursor names;

	for (struct cursor in = section_of_type(image, SHT_DYNAMIC, &names); in.left;) {
		uint64_t tag = cursor_number(&in, word), value = cursor_number(&in, word);

		if (tag == DT_NEEDED && !index--) {
			cursor_take(&names, value);
			return cursor_string(&names);
		}
	}
	return NULL;
}

/* Each library's entry in the table of needed versions is followed by one for each version. */
static bool has_glibc_version(const struct code_image *image, uint32_t symbol)
{
	struct cursor names, in = section_of_type(image, SHT_GNU_versym, &names);

	cursor_array(&in, symbol, sizeof(Elf32_Versym));

	uint16_t version = cursor_u16(&in);

	for (in = section_of_type(image, SHT_GNU_verneed, &names); in.left;) {
		cursor_u16(&in); /* vn_version */

		unsigned count = cursor_u16(&in);

		cursor_take(&in, sizeof(Elf32_Verneed) - 4);
		for (; count && in.left; count--) {
			cursor_take(&in, offsetof(Elf32_Vernaux, vna_other));
			if (cursor_u16(&in) == version) {
				cursor_take(&names, cursor_u32(&in));
				return text_after(cursor_string(&names), "GLIBC_");
			}
			cursor_take(&in, sizeof(Elf32_Vernaux) - offsetof(Elf32_Vernaux, vna_name));
		}
	}
	return false;
}

static bool read_import(const struct code_image *image, unsigned table, uint32_t index,
			struct code_import *import)
{
	bool is_64 = image->binary->elf.word_size == 8;
	struct elf_section section;
	struct cursor symbols = section_at(image, table, &section);
	struct cursor names = section_at(image, section.link, &section);

	cursor_array(&symbols, index, is_64 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));

	Elf64_Sym symbol = elf_file_take_symbol(&image->binary->elf, &symbols);
	unsigned type = ELF64_ST_TYPE(symbol.st_info);

	cursor_take(&names, symbol.st_name);
	import->is_glibcs = has_glibc_version(image, index);
	import->name = index ? cursor_string(&names) : "";
	import->own = symbol.st_shndx && type == STT_FUNC ? (unsigned long)symbol.st_value : 0;
	return !index || type != STT_OBJECT;
}

bool image_import(const struct code_image *image, unsigned long address, struct code_import *import)
{
	unsigned word = image->binary->elf.word_size;
	struct elf_section section;

	for (unsigned i = 0; i < image->binary->elf.section_count; i++) {
		struct cursor in = section_at(image, i, &section);

		while ((section.type == SHT_REL || section.type == SHT_RELA) && in.left) {
			unsigned long slot = (unsigned long)cursor_number(&in, word);
			uint64_t info = cursor_number(&in, word);
			uint32_t symbol = word == 8 ? (uint32_t)(info >> 32) : (uint32_t)info >> 8;

			cursor_take(&in, section.type == SHT_RELA ? word : 0);
			/* Outside the PLT's table, one without a symbol is a variable's first
			 * value. */
			if (slot == address && (symbol || (section.flags & SHF_INFO_LINK)))
				return read_import(image, section.link, symbol, import);
		}
	}
	return false;
}

bool image_mentions(const struct code_image *image, const char *texts)
{
	struct elf_section section;

	for (unsigned i = 0; i < image->binary->elf.section_count; i++) {
		struct cursor in = section_at(image, i, &section);

		for (const char *text = texts; section.type == SHT_STRTAB && *text;) {
			size_t length = strcspn(text, "|");

			for (size_t at = 0; at + length <= in.left; at++) {
				if (in.next[at] == (uint8_t)*text &&
				    !memcmp(in.next + at, text, length))
					return true;
			}
			text += length + 1;
		}
	}
	return false;
}

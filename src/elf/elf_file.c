#include "elf/elf_file.h"

#include <elf.h>

#include "base/file.h"
#include "base/text.h"
#include "format/fingerprint.h"

#define MIPS_SHORT_CODE 0x80 /* the bit that STO_MIPS16 and STO_MICROMIPS share */
#define NOTES_READ 2048
#define FINGERPRINT_WHOLE MIB
#define FINGERPRINT_PIECES 64
#define FINGERPRINT_PIECE_SIZE 1024

extern inline struct cursor elf_file_cursor(const struct elf_file *file, const void *data,
					    size_t size);

bool elf_file_read(const struct elf_file *file, uint64_t offset, void *out, size_t size)
{
	struct cursor in = cursor_over(file->image.data, file->image.size);

	if (file->fd >= 0)
		return offset <= (uint64_t)INT64_MAX - size &&
		       file_read_at(file->fd, out, size, file->start + offset) == (ssize_t)size;
	cursor_take(&in, offset);
	cursor_copy(&in, out, size);
	return !cursor_overran(&in);
}

static uint64_t read_word(const struct elf_file *file, struct cursor *in)
{
	return file->word_size == 8 ? cursor_u64(in) : cursor_u32(in);
}

/* A number that is too large for the file's header stands in the header of section 0. */
static void read_large_numbers(struct elf_file *file)
{
	uint32_t count = file->section_count;
	struct elf_section first;

	file->section_count = 1;
	if (file->sections_offset && elf_file_section(file, 0, &first)) {
		if (!count && first.size <= ELF_MOST_HEADERS)
			count = (uint32_t)first.size;
		if (file->names_section == SHN_XINDEX)
			file->names_section = first.link;
		if (file->segment_count == PN_XNUM && first.info <= ELF_MOST_HEADERS)
			file->segment_count = first.info;
	}
	file->section_count = count;
}

static bool read_header(struct elf_file *file)
{
	uint8_t header[sizeof(Elf64_Ehdr)];

	if (!elf_file_read(file, 0, header, sizeof(header)) || memcmp(header, ELFMAG, SELFMAG) != 0)
		return false;

	struct cursor in = cursor_over(header, sizeof(header));

	file->big_endian = in.big_endian = header[EI_DATA] == ELFDATA2MSB;
	file->word_size = header[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	cursor_take(&in, EI_NIDENT);
	file->type = cursor_u16(&in);
	file->machine = cursor_u16(&in);
	cursor_u32(&in); /* e_version */
	file->entry = read_word(file, &in);
	file->segments_offset = read_word(file, &in);
	file->sections_offset = read_word(file, &in);
	cursor_u64(&in); /* e_flags, e_ehsize, e_phentsize */
	file->segment_count = cursor_u16(&in);
	cursor_u16(&in); /* e_shentsize */
	file->section_count = cursor_u16(&in);
	file->names_section = cursor_u16(&in);
	read_large_numbers(file);
	return true;
}

bool elf_file_open_at(struct elf_file *file, int fd, uint64_t start)
{
	*file = (struct elf_file){ .fd = fd, .start = start };
	return fd >= 0 && read_header(file);
}

bool elf_file_open(struct elf_file *file, int fd)
{
	return elf_file_open_at(file, fd, 0);
}

bool elf_file_open_image(struct elf_file *file, struct bytes image)
{
	*file = (struct elf_file){ .fd = -1, .image = image };
	return read_header(file);
}

bool elf_file_segment(const struct elf_file *file, unsigned index, struct elf_segment *segment)
{
	uint8_t entry[sizeof(Elf64_Phdr)];
	size_t size = file->word_size == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);

	if (index >= file->segment_count ||
	    !elf_file_read(file, file->segments_offset + index * size, entry, size))
		return false;

	struct cursor in = elf_file_cursor(file, entry, size);

	segment->type = cursor_u32(&in);
	if (file->word_size == 8)
		segment->flags = cursor_u32(&in);
	segment->offset = read_word(file, &in);
	segment->address = read_word(file, &in);
	read_word(file, &in); /* p_paddr */
	segment->file_size = read_word(file, &in);
	segment->memory_size = read_word(file, &in);
	if (file->word_size == 4)
		segment->flags = cursor_u32(&in);
	segment->alignment = read_word(file, &in);
	return true;
}

bool elf_file_section(const struct elf_file *file, unsigned index, struct elf_section *section)
{
	uint8_t entry[sizeof(Elf64_Shdr)];
	size_t size = file->word_size == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);

	if (index >= file->section_count ||
	    !elf_file_read(file, file->sections_offset + index * size, entry, size))
		return false;

	struct cursor in = elf_file_cursor(file, entry, size);

	section->name = cursor_u32(&in);
	section->type = cursor_u32(&in);
	section->flags = read_word(file, &in);
	section->address = read_word(file, &in);
	section->offset = read_word(file, &in);
	section->size = read_word(file, &in);
	section->link = cursor_u32(&in);
	section->info = cursor_u32(&in);
	section->alignment = read_word(file, &in);
	section->entry_size = read_word(file, &in);
	return true;
}

bool elf_file_section_by_name(const struct elf_file *file, const char *name,
			      struct elf_section *section)
{
	struct elf_section names;
	char found[64];
	size_t size = strlen(name) + 1;

	if (size > sizeof(found) || !elf_file_section(file, file->names_section, &names))
		return false;
	for (unsigned i = 1; elf_file_section(file, i, section); i++) {
		if (elf_file_read(file, names.offset + section->name, found, size) &&
		    memcmp(found, name, size) == 0)
			return true;
	}
	return false;
}

Elf64_Sym elf_file_take_symbol(const struct elf_file *file, struct cursor *in)
{
	Elf64_Sym symbol = { .st_name = cursor_u32(in) };

	for (unsigned word_size = 4; word_size <= 8; word_size += 4) {
		if (word_size == 8) {
			symbol.st_info = cursor_u8(in);
			symbol.st_other = cursor_u8(in);
			symbol.st_shndx = cursor_u16(in);
		}
		/* ELF32 has these before those three, and ELF64 after. */
		if (word_size == file->word_size) {
			symbol.st_value = read_word(file, in);
			symbol.st_size = read_word(file, in);
		}
	}
	symbol.st_value |= file->machine == EM_MIPS && symbol.st_other & MIPS_SHORT_CODE;
	return symbol;
}

bool elf_notes_build_id(struct cursor in, size_t alignment, struct build_id *id)
{
	size_t size = in.left;

	while (in.left) {
		uint32_t name_size = cursor_u32(&in);
		uint32_t body_size = cursor_u32(&in);
		uint32_t type = cursor_u32(&in);
		struct bytes name = cursor_bytes(&in, name_size);

		cursor_take(&in, (in.left - size) & (alignment - 1));

		struct bytes body = cursor_bytes(&in, body_size);

		if (type == NT_GNU_BUILD_ID && name.size == 4 && memcmp(name.data, "GNU", 4) == 0 &&
		    body.size && body.size <= BUILD_ID_MAX_SIZE) {
			*id = (struct build_id){ .size = (uint8_t)body.size };
			memcpy(id->bytes, body.data, body.size);
			return true;
		}
		cursor_take(&in, (in.left - size) & (alignment - 1));
	}
	return false;
}

static bool read_build_id(const struct elf_file *file, uint64_t offset, uint64_t size,
			  uint64_t alignment, struct build_id *id)
{
	uint8_t buffer[NOTES_READ];
	struct cursor notes = elf_file_cursor(file, buffer, min_u64(size, sizeof(buffer)));

	return elf_file_read(file, offset, buffer, notes.left) &&
	       elf_notes_build_id(notes, alignment == 8 ? 8 : 4, id);
}

bool elf_file_build_id(const struct elf_file *file, struct build_id *id)
{
	struct elf_segment segment;
	struct elf_section section;

	*id = (struct build_id){ 0 };
	for (unsigned i = 0; elf_file_segment(file, i, &segment); i++) {
		if (segment.type == PT_NOTE &&
		    read_build_id(file, segment.offset, segment.file_size, segment.alignment, id))
			return true;
	}
	return elf_file_section_by_name(file, ".note.gnu.build-id", &section) &&
	       read_build_id(file, section.offset, section.size, section.alignment, id);
}

/* Reads only evenly spread pieces of a large segment, since a device's storage is slow. */
uint64_t elf_file_segment_fingerprint(const struct elf_file *file,
				      const struct elf_segment *segment)
{
	uint8_t piece[FINGERPRINT_PIECE_SIZE];
	uint64_t step = segment->file_size <= FINGERPRINT_WHOLE
				? sizeof(piece)
				: segment->file_size / FINGERPRINT_PIECES;
	uint64_t hash = segment->file_size;
	/* Stripping rewrites the file's headers, which a first segment may hold. */
	uint64_t headers_end = sizeof(Elf64_Ehdr) + file->segment_count * sizeof(Elf64_Phdr);

	for (uint64_t at = segment->offset ? 0 : headers_end; at < segment->file_size; at += step) {
		size_t size = min_u64(sizeof(piece), segment->file_size - at);

		if (!elf_file_read(file, segment->offset + at, piece, size))
			break;
		hash = fingerprint_add_piece(hash, piece, size);
	}
	return hash | 1;
}

uint64_t elf_file_fingerprint(const struct elf_file *file)
{
	struct elf_segment segment;

	for (unsigned i = 0; elf_file_segment(file, i, &segment); i++) {
		if (segment.type == PT_LOAD && (segment.flags & PF_X) && segment.file_size)
			return elf_file_segment_fingerprint(file, &segment);
	}
	return 0;
}

uint64_t elf_file_names_fingerprint(const struct elf_file *file)
{
	struct elf_section section;
	uint64_t kind = elf_file_section_by_name(file, ".debug_info", &section) * NAMES_WITH_DWARF;

	if (!elf_file_section_by_name(file, ".strtab", &section))
		return 0;

	const struct elf_segment names = { .offset = section.offset, .file_size = section.size };

	return (elf_file_segment_fingerprint(file, &names) & ~(uint64_t)NAMES_WITH_DWARF) | kind;
}

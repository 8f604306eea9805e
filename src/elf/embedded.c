#include "elf/embedded.h"

#include <elf.h>

#include "base/text.h"
#include "elf/go_magic.h"

#define PIECE_SIZE 8192

/*
 * The largest section of code that an image keeps. Small ones cost little. The larger limit is for
 * musl and static programs, whose code the unwinder may have to read.
 */
#define LITTLE_CODE (64 * KIB)
#define C_LIBRARY_CODE (2 * MIB)
#define MOST_CODE_PER_TABLE_BYTE 64

/*
 * The largest table of relocations that an image keeps, besides those for .plt. Relocations name
 * the call stubs outside .plt, but most of a large table is for data.
 */
#define FEW_RELOCATIONS (64 * KIB)

struct section_name {
	char text[16]; /* the start of a section's name */
};

static bool read_section(const struct elf_file *file, unsigned index, struct elf_section *section,
			 struct section_name *name)
{
	struct elf_section names;

	*name = (struct section_name){ 0 };
	if (!elf_file_section(file, index, section))
		return false;
	if (elf_file_section(file, file->names_section, &names) && section->name < names.size)
		elf_file_read(file, names.offset + section->name, name->text,
			      min_u64(sizeof(name->text) - 1, names.size - section->name));
	return true;
}

static bool is_frame_table(const char *name)
{
	return text_after(name, ".eh_frame") || text_ends_with(name, "debug_frame");
}

/*
 * Returns the size of the largest section of code to keep. The unwinder reads code where tables are
 * lacking, so all is kept if the tables are few for the code, and on arm, whose EXIDX tables say
 * nothing of prologues. So it is on MIPS, where most C has no tables though other code of its file
 * has. A file without symbol versions may be musl, which often has no tables.
 */
static uint64_t choose_code_limit(const struct elf_file *file)
{
	uint64_t code = 0, tables = 0, limit = C_LIBRARY_CODE;
	struct elf_section section;
	struct section_name name;

	for (unsigned i = 0; read_section(file, i, &section, &name); i++) {
		if (section.flags & SHF_EXECINSTR)
			code += section.size;
		if (is_frame_table(name.text))
			tables += section.size;
		if (section.type == SHT_GNU_versym)
			limit = LITTLE_CODE;
	}
	if (file->machine == EM_ARM || file->machine == EM_MIPS)
		return UINT64_MAX;
	return code / MOST_CODE_PER_TABLE_BYTE > tables ? UINT64_MAX : limit;
}

static bool has_section(const struct elf_file *file, const char *name)
{
	struct elf_section section;

	return elf_file_section_by_name(file, name, &section);
}

/*
 * Stripped Go has its names in a function table. From Go 1.26 on, the addresses there count from
 * one in .go.module. Before that, the table may have no section of its own, and then it follows the
 * descriptions of types in .data.rel.ro. Those addresses may be in relocations alone.
 */
static void plan_go(struct embedding *embedding)
{
	const struct elf_file *file = embedding->file;

	embedding->go_section = NULL;
	if (has_section(file, ".go.buildinfo") && !has_section(file, ".symtab"))
		embedding->go_section =
			has_section(file, ".go.module") ? ".go.module" : ".data.rel.ro";
}

static bool is_kept(const struct embedding *embedding, const struct elf_section *section,
		    const char *name)
{
	if (embedding->go_section && section->type != SHT_NOBITS &&
	    (section->type == SHT_RELA || text_after(name, ".gopclntab") ||
	     text_after(name, embedding->go_section)))
		return true;
	switch (section->type) {
	case SHT_NULL:
	case SHT_NOBITS:
		return false;
	case SHT_SYMTAB:
	case SHT_SYMTAB_SHNDX:
	case SHT_DYNSYM:
	case SHT_STRTAB:
	case SHT_DYNAMIC:
	case SHT_NOTE:
		return true;
	case SHT_REL:
	case SHT_RELA:
		return section->size <= FEW_RELOCATIONS || strstr(name, ".plt");
	default:
		return is_frame_table(name) || text_after(name, ".ARM.ex") ||
		       text_after(name, ".gnu_debug") || strstr(name, ".plt") ||
		       ((section->flags & SHF_EXECINSTR) && section->size <= embedding->code_limit);
	}
}

/* Reads a section's header, with a size of 0 if the image leaves the section out. */
static bool read_kept(struct embedding *embedding, unsigned index, struct elf_section *section)
{
	struct section_name name;

	if (!read_section(embedding->file, index, section, &name))
		return false;
	if (!is_kept(embedding, section, name.text))
		section->size = 0;
	embedding->hides = text_after(name.text, ".data.rel.ro");
	return true;
}

/* The image is the file's header, its program headers, its section headers, then the sections. */
struct image_layout {
	uint32_t segments;
	uint32_t sections;
	uint32_t contents;
	uint32_t section_header_size;
};

static struct image_layout layout_of(const struct elf_file *file)
{
	bool wide = file->word_size == 8;
	struct image_layout at = { .segments = sizeof(Elf64_Ehdr),
				   .section_header_size =
					   wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr) };

	at.sections = at.segments +
		      file->segment_count * (wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr));
	at.contents = at.sections + file->section_count * at.section_header_size;
	return at;
}

bool embedding_plan(struct embedding *embedding)
{
	const struct elf_file *file = embedding->file;
	uint64_t room = embedding->file_size;
	struct elf_section section;

	embedding->code_limit = embedding->code == EMBED_ALL_CODE ? UINT64_MAX : 0;
	if (embedding->code == EMBED_NEEDED_CODE)
		embedding->code_limit = choose_code_limit(file);
	plan_go(embedding);
	embedding->blob.total_size = file->section_count ? layout_of(file).contents : room;
	for (unsigned i = 0; i < file->section_count; i++) {
		if (!read_kept(embedding, i, &section) || section.size > room)
			return false;
		room -= section.size;
		embedding->blob.total_size += section.size;
	}
	return true;
}

/* A new value for one field of an ELF header: its offset in the header, and its size. */
struct patch {
	uint8_t at;
	uint8_t size;
	uint64_t value;
};

/*
 * Appends a part of the file to the blob. `patches` is NULL, or two where the part is one header.
 */
static int put_copy(struct embedding *embedding, uint64_t offset, uint64_t size,
		    const struct patch *patches, struct error *err)
{
	struct blob_record blob = embedding->blob;
	uint32_t words[PIECE_SIZE / 4 + 1];
	uint8_t *piece = (uint8_t *)words;
	bool big_endian = embedding->file->big_endian;

	for (uint64_t done = 0; done < size; done += blob.data.size) {
		blob.data = (struct bytes){ piece, min_u64(size - done, PIECE_SIZE) };
		blob.offset = embedding->blob.offset + done;
		/* After a failed read the blob stays incomplete, and readers ignore it. */
		if (!elf_file_read(embedding->file, offset + done, piece, blob.data.size))
			break;
		words[PIECE_SIZE / 4] = 0;
		for (size_t i = 0; !patches && embedding->hides && i < (blob.data.size + 3) / 4;
		     i++)
			if ((embedding->hides = !go_magic_starts(piece + 4 * i, big_endian)))
				words[i] = 0;
		for (size_t i = 0; patches && i < 2; i++)
			number_store(piece + patches[i].at, patches[i].size, patches[i].value,
				     big_endian);
		if (sink_put(embedding->sink, blob_record_build(embedding->buffer, &blob), err) < 0)
			return -1;
	}
	embedding->blob.offset += size;
	return 0;
}

int embedding_put(struct embedding *embedding, struct error *err)
{
	const struct elf_file *file = embedding->file;
	const struct image_layout at = layout_of(file);
	uint8_t word = file->word_size;
	const struct patch offsets[] = {
		{ offsetof(Elf64_Ehdr, e_entry) + word, word, at.segments },
		{ offsetof(Elf64_Ehdr, e_entry) + 2 * word, word, at.sections }
	};
	uint64_t next = at.contents;
	struct elf_section section;

	embedding->hides = false;
	if (!file->section_count)
		return put_copy(embedding, 0, embedding->file_size, NULL, err);

	int status =
		put_copy(embedding, 0, at.segments, offsets, err) ||
		put_copy(embedding, file->segments_offset, at.sections - at.segments, NULL, err);

	for (unsigned i = 0; !status && read_kept(embedding, i, &section); i++) {
		const struct patch fields[] = {
			{ offsetof(Elf64_Shdr, sh_type), 4,
			  section.size || !i ? section.type : SHT_NOBITS },
			{ offsetof(Elf64_Shdr, sh_flags) + 2 * word, word, next },
		};

		status = put_copy(embedding,
				  file->sections_offset + (uint64_t)i * at.section_header_size,
				  at.section_header_size, fields, err);
		next += section.size;
	}
	for (unsigned i = 0; !status && read_kept(embedding, i, &section); i++)
		status = put_copy(embedding, section.offset, section.size, NULL, err);
	return -status;
}

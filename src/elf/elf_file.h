/* A small ELF reader that a device can afford: any word size and byte order, with no heap. */
#ifndef ELF_ELF_FILE_H
#define ELF_ELF_FILE_H

#include <elf.h>

#include "arch/arch.h"
#include "format/task_records.h"

/* The headers of this many segments and sections take less than 4 GiB. */
#define ELF_MOST_HEADERS (1U << 24)

struct elf_file {
	int fd;		/* the caller's; or -1, and then `image` holds the file */
	uint64_t start; /* in `fd`; other than 0 for a file inside another */
	struct bytes image;
	uint8_t word_size;
	bool big_endian;
	uint16_t type;
	uint16_t machine;
	uint64_t entry;
	uint64_t segments_offset;
	uint64_t sections_offset;
	uint32_t segment_count; /* neither count is above ELF_MOST_HEADERS */
	uint32_t section_count;
	uint32_t names_section;
};

struct elf_segment {
	uint32_t type;
	uint32_t flags;
	uint64_t offset;
	uint64_t address;
	uint64_t file_size;
	uint64_t memory_size;
	uint64_t alignment;
};

struct elf_section {
	uint32_t name;
	uint32_t type;
	uint64_t flags;
	uint64_t address;
	uint64_t offset;
	uint64_t size;
	uint32_t link;
	uint32_t info;
	uint64_t alignment;
	uint64_t entry_size;
};

/* Every function here returns false for what is absent, unreadable or malformed. */
bool elf_file_open(struct elf_file *file, int fd);
bool elf_file_open_at(struct elf_file *file, int fd, uint64_t start);
bool elf_file_open_image(struct elf_file *file, struct bytes image);
bool elf_file_read(const struct elf_file *file, uint64_t offset, void *out, size_t size);
bool elf_file_segment(const struct elf_file *file, unsigned index, struct elf_segment *segment);
bool elf_file_section(const struct elf_file *file, unsigned index, struct elf_section *section);
bool elf_file_section_by_name(const struct elf_file *file, const char *name,
			      struct elf_section *section);
bool elf_file_build_id(const struct elf_file *file, struct build_id *id);

/* Finds the build id among ELF notes, such as those of /sys/kernel/notes. */
bool elf_notes_build_id(struct cursor in, size_t alignment, struct build_id *id);

/* A cursor over some of the file's bytes, in its byte order. */
inline struct cursor elf_file_cursor(const struct elf_file *file, const void *data, size_t size)
{
	return cursor_in_order(data, size, file->big_endian);
}

/*
 * Reads an entry of a symbol table from such a cursor. The value of a MIPS16 or microMIPS function
 * has bit 0 set, as that of a Thumb one has in the file.
 */
Elf64_Sym elf_file_take_symbol(const struct elf_file *file, struct cursor *in);

/* NULL if this build has no descriptor for the file. */
static inline const struct arch *elf_file_arch(const struct elf_file *file)
{
	return arch_by_elf(file->machine, file->word_size, file->big_endian);
}

/*
 * Identifies a file that has no build id, by some of its code, as docs/format.md specifies.
 * Stripping leaves it as it is. 0 when the file has no code.
 */
uint64_t elf_file_fingerprint(const struct elf_file *file);

/* The same, as if this were the file's first segment of code. */
uint64_t elf_file_segment_fingerprint(const struct elf_file *file,
				      const struct elf_segment *segment);

/*
 * Tells apart files with the same code by the names in their symbol tables; 0 without one. Taking
 * out DWARF changes the table, so two of these compare only if they agree in NAMES_WITH_DWARF.
 */
uint64_t elf_file_names_fingerprint(const struct elf_file *file);

#define NAMES_WITH_DWARF 2

#endif

/* Searches a binary's symbol tables in small pieces, so that a large one costs no memory. */
#include <elf.h>

#include "base/cursor.h"
#include "device/kernel/binary.h"

/* Goes through the defined symbols of every table of a binary, then those of its debug file. */
struct symbol_walk {
	const struct binary *binary;
	const struct elf_file *file;
	unsigned next_section;
	struct elf_section table; /* what is left of it */
	struct elf_section names;
	struct cursor piece;
	struct binary_symbol symbol;
	uint32_t name;
	uint8_t buffer[128 * 48]; /* whole entries of either size */
};

static bool next_table(struct symbol_walk *walk)
{
	for (;;) {
		if (!elf_file_section(walk->file, walk->next_section++, &walk->table)) {
			if (walk->file == &walk->binary->debug)
				return false;
			walk->file = &walk->binary->debug;
			walk->next_section = 0;
		} else if ((walk->table.type == SHT_SYMTAB || walk->table.type == SHT_DYNSYM) &&
			   elf_file_section(walk->file, walk->table.link, &walk->names)) {
			return true;
		}
	}
}

static bool next_piece(struct symbol_walk *walk)
{
	for (;;) {
		size_t size = min_u64(walk->table.size, sizeof(walk->buffer));

		if (size && elf_file_read(walk->file, walk->table.offset, walk->buffer, size)) {
			walk->piece = elf_file_cursor(walk->file, walk->buffer, size);
			walk->table.offset += size;
			walk->table.size -= size;
			return true;
		}
		if (!next_table(walk))
			return false;
	}
}

static bool next_symbol(struct symbol_walk *walk, bool functions)
{
	while (walk->piece.left || next_piece(walk)) {
		struct binary_symbol *symbol = &walk->symbol;
		Elf64_Sym entry = elf_file_take_symbol(walk->file, &walk->piece);

		*symbol = (struct binary_symbol){ entry.st_value, entry.st_size,
						  ELF64_ST_TYPE(entry.st_info) };
		walk->name = entry.st_name;
		if (entry.st_shndx != SHN_UNDEF &&
		    (symbol->type == STT_NOTYPE ||
		     (functions ? symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC
				: symbol->type == STT_OBJECT)))
			return true;
	}
	return false;
}

/* Leaves out the version that some names have after an '@'. */
static void read_name(const struct symbol_walk *walk, char *name, size_t size)
{
	ssize_t length =
		file_read_at(walk->file->fd, name, size - 1, walk->names.offset + walk->name);

	name[length > 0 ? length : 0] = '\0';
	name[strcspn(name, "@")] = '\0';
}

size_t binary_find_symbols(const struct binary *binary, const char *name, bool functions,
			   struct binary_symbol *found, size_t most)
{
	struct symbol_walk walk = { .binary = binary, .file = &binary->elf };
	char other[SYMBOL_SIZE];
	size_t count = 0;

	while (count < most && next_symbol(&walk, functions)) {
		size_t same = 0;

		read_name(&walk, other, min_u64(strlen(name) + 2, sizeof(other)));
		while (same < count && found[same].address != walk.symbol.address)
			same++;
		if (same == count && strcmp(name, other) == 0)
			found[count++] = walk.symbol;
	}
	return count;
}

void binary_visit_suffixed(const struct binary *binary, const char *name,
			   void (*visit)(void *context, const char *name,
					 const struct binary_symbol *symbol),
			   void *context)
{
	struct symbol_walk walk = { .binary = binary, .file = &binary->elf };
	size_t length = strlen(name);
	char other[SYMBOL_SIZE];

	while (next_symbol(&walk, true)) {
		read_name(&walk, other, sizeof(other));
		if (walk.symbol.type == STT_FUNC && strncmp(name, other, length) == 0 &&
		    other[length] == '.')
			visit(context, other, &walk.symbol);
	}
}

bool binary_function_at(const struct binary *binary, uint64_t address, struct binary_symbol *found,
			char *name, size_t size)
{
	struct symbol_walk walk = { .binary = binary, .file = &binary->elf };
	uint64_t thumb_bit = ~binary->arch->code_address_mask & 1;

	while (next_symbol(&walk, true)) {
		if ((address | thumb_bit) - (walk.symbol.address | thumb_bit) < walk.symbol.size) {
			*found = walk.symbol;
			read_name(&walk, name, size);
			return true;
		}
	}
	return false;
}

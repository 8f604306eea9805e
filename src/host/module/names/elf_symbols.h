/* Reads one symbol table of an ELF file, of any word size and byte order. */
#ifndef HOST_MODULE_NAMES_ELF_SYMBOLS_H
#define HOST_MODULE_NAMES_ELF_SYMBOLS_H

#include "host/module/image/elf_image.h"

/* All zeros is an empty one. */
struct elf_symbols {
	struct elf_image *image;
	const uint8_t *entries;
	size_t count;
	struct bytes names;    /* ends with a NUL */
	struct bytes sections; /* SHT_SYMTAB_SHNDX: the indexes that do not fit the entries */
	bool wide;
	bool big_endian;
};

/* SHN_ABS is the index of a real section in a file that has enough of them. */
#define ELF_SYMBOL_ABSOLUTE UINT32_MAX

struct elf_symbol {
	const char *name; /* NULL if it has none */
	uint64_t value;	  /* odd for Thumb and MIPS16 code */
	uint64_t size;
	uint32_t section; /* an index, SHN_UNDEF or ELF_SYMBOL_ABSOLUTE */
	uint8_t type;	  /* STT_ */
	uint8_t binding;  /* STB_ */
};

/* .symtab. `image` may be NULL. */
struct elf_symbols elf_symbols_static(struct elf_image *image);

/* .dynsym, found through the dynamic segment where there are no section headers. */
struct elf_symbols elf_symbols_dynamic(struct elf_image *image);

/* `index` is below the count. */
struct elf_symbol elf_symbols_at(const struct elf_symbols *symbols, size_t index);

/* Finds a defined symbol by a search of the whole table. */
bool elf_symbols_find(const struct elf_symbols *symbols, const char *name, struct elf_symbol *out);

#endif

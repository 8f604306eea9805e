/*
 * musl calls this to find clock_gettime() and getcpu() in the vDSO. Its own reads the dynamic
 * section and compares versions, but the image has section headers, and each name only once.
 */
#include <elf.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

void *__vdsosym(const char *version, const char *name);

void *__vdsosym(const char *version, const char *name)
{
	char *image = (char *)getauxval(AT_SYSINFO_EHDR);
	const ElfW(Ehdr) *header = (const void *)image;

	(void)version;
	for (unsigned i = 0; header && i < header->e_shnum; i++) {
		const ElfW(Shdr) *sections = (const void *)(image + header->e_shoff);
		const ElfW(Shdr) *table = &sections[i];
		const ElfW(Sym) *symbol = (const void *)(image + table->sh_offset);

		if (table->sh_type != SHT_DYNSYM)
			continue;
		for (size_t left = table->sh_size / sizeof(*symbol); left--; symbol++) {
			if (!strcmp(image + sections[table->sh_link].sh_offset + symbol->st_name,
				    name))
				return image + table->sh_offset +
				       (symbol->st_value - table->sh_addr);
		}
	}
	return NULL;
}

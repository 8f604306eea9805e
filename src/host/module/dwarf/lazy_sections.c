#include "host/module/dwarf/lazy_sections.h"

#include <gelf.h>
#include <stdatomic.h>
#include <string.h>

#include "base/helper_thread.h"
#include "base/text.h"
#include "host/module/image/inflate.h"

struct lazy_section {
	struct deflated packed;
	struct inflated room;
	enum dwarf_use use;
	bool has_strings;
};

static enum dwarf_use first_use(const char *name)
{
	static const char *const late[] = {
		".debug_loc",	  ".debug_loclists", ".debug_frame",	".debug_macro",
		".debug_macinfo", ".debug_pubnames", ".debug_pubtypes", ".debug_names",
	};

	for (size_t i = 0; i < COUNT_OF(late); i++)
		if (text_equal(name, late[i]))
			return DWARF_FOR_ALL;
	return text_equal(name, ".debug_line") ? DWARF_FOR_LINES : DWARF_FOR_FUNCTIONS;
}

/* libdw looks for the last string's end when it opens the file, and relies on that ever after. */
static void end_strings(const struct lazy_section *section)
{
	if (section->has_strings)
		section->room.data[section->room.size - 1] = '\0';
}

/* A damaged section reads as zeros, which describe nothing. */
static void fill(const struct lazy_section *section)
{
	if (!inflate_into(&section->packed, section->room))
		memset(section->room.data, 0, section->room.size);
	end_strings(section);
}

static void take_section(struct lazy_sections *lazy, Elf *elf, Elf_Scn *scn, size_t names)
{
	unsigned word_size = gelf_getclass(elf) == ELFCLASS64 ? 8 : 4;
	const char *identity = elf_getident(elf, NULL);
	bool big_endian = identity && identity[EI_DATA] == ELFDATA2MSB;
	struct lazy_section section;
	const char *name;
	GElf_Shdr header;
	Elf_Data *raw, *data;

	if (!gelf_getshdr(scn, &header) || !(header.sh_flags & SHF_COMPRESSED) ||
	    !(name = elf_strptr(elf, names, header.sh_name)) || !text_after(name, ".debug_") ||
	    !(raw = elf_rawdata(scn, NULL)) || !(data = elf_getdata(scn, NULL)) || !raw->d_buf)
		return;
	section.packed =
		deflated_section(cursor_in_order(raw->d_buf, raw->d_size, big_endian), word_size);
	section.room = inflate_room(&section.packed);
	section.use = first_use(name);
	section.has_strings = text_ends_with(name, "str") || text_ends_with(name, "str.dwo");
	header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	if (!section.room.data || !gelf_update_shdr(scn, &header)) {
		free(section.room.data);
		return;
	}
	end_strings(&section);
	/* libdw reads a section's raw data or its translated data, depending on its version. */
	*raw = *data =
		(Elf_Data){ section.room.data, ELF_T_BYTE, EV_CURRENT, section.room.size, 0, 1 };
	*VECTOR_ADD(&lazy->sections) = section;
}

void lazy_sections_take(struct lazy_sections *lazy, Elf *elf)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names) != 0)
		return;
	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(elf, scn));)
		take_section(lazy, elf, scn, names);
}

struct filling {
	const struct lazy_sections *lazy;
	enum dwarf_use use;
	atomic_size_t next;
};

static void *fill_those_left(void *argument)
{
	struct filling *job = argument;

	for (size_t i; (i = job->next++) < job->lazy->sections.count;) {
		const struct lazy_section *section = &job->lazy->sections.items[i];

		if (section->use > job->lazy->ready && section->use <= job->use)
			fill(section);
	}
	return NULL;
}

void lazy_sections_prepare(struct lazy_sections *lazy, enum dwarf_use use)
{
	if (use <= lazy->ready)
		return;

	struct filling job = { lazy, use, 0 };
	pthread_t helper;
	bool helped = lazy->sections.count && helper_thread_start(&helper, fill_those_left, &job);

	fill_those_left(&job);
	if (helped)
		pthread_join(helper, NULL);
	lazy->ready = use;
}

void lazy_sections_free(struct lazy_sections *lazy)
{
	for (size_t i = 0; i < lazy->sections.count; i++)
		free(lazy->sections.items[i].room.data);
	free(lazy->sections.items);
}

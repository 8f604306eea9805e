#include "device/features/kernel_symbols/layout.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "device/kernel/procfs.h"
#include "elf/elf_file.h"

#define KERNEL_NAME "[kernel.kallsyms]"
#define FIRST_SYMBOLS 4096 /* the text's start is among them, after the per-CPU variables */

static void put_build_id(struct drain *drain, const char *name, const char *notes_path)
{
	struct module_record module = { .kernel = true, .path = name };
	uint8_t notes[1024];
	int fd = open(notes_path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return;

	ssize_t size = file_read_at(fd, notes, sizeof(notes), 0);

	close(fd);
	if (size > 0 && elf_notes_build_id(cursor_in_order(notes, (size_t)size, NATIVE_BIG_ENDIAN),
					   4, &module.build_id))
		drain_put(drain, module_record_build(drain_buffer(drain), &module));
}

static void put_mapping(struct drain *drain, const char *name, uint64_t start, uint64_t size,
			uint64_t offset)
{

	const struct mmap_record mapping = { .pid = KERNEL_PID,
					     .start = start,
					     .size = size,
					     .offset = offset,
					     .protection = PROT_READ | PROT_EXEC,
					     .kernel = true,
					     .path = name };

	drain_put(drain, drain_build_mapping(drain, &mapping, 0));
}

/* Finds _text, or else _stext, which kernels without CONFIG_KALLSYMS_ALL have alone. */
static uint64_t find_text(const char **symbol)
{
	struct line_reader reader;
	struct kallsyms_entry entry;
	uint64_t address = 0;
	char *line;

	if (!line_reader_open(&reader, procfs(), "kallsyms"))
		return 0;
	for (int i = 0; i < FIRST_SYMBOLS && (line = line_reader_next(&reader)); i++) {
		if (!kallsyms_parse(line, &entry) || (address && entry.address != address))
			break;
		if (text_equal(entry.name, "_text") ||
		    (!address && text_equal(entry.name, "_stext"))) {
			address = entry.address;
			*symbol = entry.name[1] == 't' ? KERNEL_NAME "_text" : KERNEL_NAME "_stext";
			if (!address)
				break;
		}
	}
	line_reader_close(&reader);
	return address;
}

/* The lines are "NAME SIZE USERS DEPENDENTS STATE ADDRESS". */
bool kernel_module_next(struct line_reader *reader, struct listed_kernel_module *module)
{
	for (char *line; (line = line_reader_next(reader));) {
		char *fields = strchr(line, ' ');
		const char *address = strstr(line, " 0x");

		if (!address || fields == line || !(module->start = strtoull(address, NULL, 16)))
			continue;
		module->is_live = address[-1] == 'e';
		module->size = strtoull(fields, NULL, 10);
		module->name = line;
		*fields = '\0';
		return true;
	}
	return false;
}

/* With `put` it records each module. Returns where the first one above `text` starts. */
static uint64_t each_module(struct drain *drain, uint64_t text, bool put)
{
	struct listed_kernel_module module;
	struct line_reader reader;
	uint64_t end = UINT64_MAX;
	char name[80];
	char path[160];

	if (!line_reader_open(&reader, procfs(), "modules"))
		return end;
	while (kernel_module_next(&reader, &module)) {
		if (module.start > text)
			end = min_u64(end, module.start);
		if (!put)
			continue;
		text_format(name, sizeof(name), "[%s]", module.name);
		text_format(path, sizeof(path), "/sys/module/%s/notes/.note.gnu.build-id",
			    module.name);
		put_build_id(drain, name, path);
		put_mapping(drain, name, module.start, module.size, 0);
	}
	line_reader_close(&reader);
	return end;
}

bool kernel_layout_describe(struct drain *drain)
{
	const char *symbol = NULL;
	uint64_t text = find_text(&symbol);

	if (!text)
		return false;
	put_build_id(drain, KERNEL_NAME, "/sys/kernel/notes");
	/*
	 * Finding _etext would take a read of most of kallsyms: the kernel reaches to its modules.
	 */
	put_mapping(drain, symbol, text, each_module(drain, text, false) - text, text);
	each_module(drain, text, true);
	return true;
}
